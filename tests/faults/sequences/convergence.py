"""Ends a sequence that has synced. Syncing alone must bring the machines to one history, and clean the remote."""

import itertools
import json
import zlib

from tests.faults.sequences import copies
from tests.faults.sequences.world import MAY_ERASE, MUST_HIDE, THREADS, BrokenRuleError, Stage, require_none

MOST_ROUNDS = 6


def converge(world):
    """The machines have been mended by now."""
    machines = list(world.machines.values())
    _sync_until_quiet(world)
    if any(forget.on_arrival for forget in world.forgets):
        for machine in machines:
            world.end_grace_period(machine)
            world.after_command(machine)
        _sync_until_quiet(world)
        require_none(_forgotten_by_all(world) & world.remote.traces(), "Something forgotten stays on the remote")
    _require_all_is_shared(world)
    _require_one_history(world)


def earlier_selves(world, report):
    """A restored archive joins as a new machine, and leaves its earlier objects to be retired."""
    present = {machine.remote_id for machine in world.machines.values() if machine.has_its_remote_id()}
    unknown = any(machine.has_synced() and not machine.has_its_remote_id() for machine in world.machines.values())
    return [] if unknown or not report else [found["id"] for found in report["machines"] if found["id"] not in present]


def _sync_until_quiet(world):
    machines = list(world.machines.values())
    for number in range(MOST_ROUNDS):
        before = world.remote.files()
        # A machine that sent an object does not read it again unless it is asked to.
        reports = [_sync(world, machine, *["--verify"] * (number == 0)) for machine in machines]
        for earlier in earlier_selves(world, reports[-1]):
            _retire(world, earlier)
        complaints = [machine.complaint for machine in machines if machine.complaint]
        if world.remote.files() == before and not complaints:
            return
    if complaints:
        raise BrokenRuleError("Syncing does not end the complaint", complaints[0])
    raise BrokenRuleError("Syncing never comes to rest", f"after {MOST_ROUNDS} rounds")


def _retire(world, earlier):
    """Any machine may be the one that holds everything. If none is, the rest is given up."""
    machines = list(world.machines.values())
    if not any(_sync(world, machine, "--retire", earlier) for machine in machines):
        _sync(world, machines[-1], "--retire", earlier, "--force")  # It is the one that reported it.


def _sync(world, machine, *flags):
    report = world.sync(machine, *flags)
    world.after_command(machine)
    return report


def _forgotten_by_all(world):
    """Also what one machine has kept for itself with an undo."""
    known = set.intersection(*(copies.journal_entries(machine.archive) for machine in world.machines.values()))
    forgets = [forget for forget in world.forgets if forget.on_arrival and forget.entries and forget.entries <= known]
    return {word for forget in forgets for word in world.words_of(forget.subject)} - world.beyond_scrubbing()


def _require_all_is_shared(world):
    """A machine does not pass on what it has forgotten, or has kept against another's forget."""
    withheld = {word for forget in world.forgets for word in world.words_of(forget.subject)}
    on_remote = world.remote.readable_words()
    for machine in world.machines.values():
        require_none(machine.shown - withheld - on_remote, "Syncing left something off the remote")
        require_none(world.missing(machine, on_remote), "Syncing did not bring what is on the remote")


def _require_one_history(world):
    for thread in THREADS:
        histories = {machine.name: _history(machine, thread) for machine in _bound_to_agree(world, thread)}
        for (one, first), (other, second) in itertools.pairwise(histories.items()):
            for aspect in first:
                if first[aspect] != second[aspect]:
                    detail = f"{thread}\n{one}: {first[aspect]}\n{other}: {second[aspect]}"
                    raise BrokenRuleError(f"The machines differ in their {aspect}", detail)


def _bound_to_agree(world, thread):
    """Leaves out a machine that has forgotten the thread for itself, has undone a forget, or may have."""
    forgets = [forget for forget in world.forgets if world.thread_of.get(forget.subject, forget.subject) == thread]

    def goes_its_own_way(machine, forget):
        stage = forget.stages.get(machine.name)
        return stage in (Stage.UNDONE, Stage.UNKNOWN) or (stage in MUST_HIDE + MAY_ERASE and not forget.on_arrival)

    machines = world.machines.values()
    return [machine for machine in machines if not any(goes_its_own_way(machine, forget) for forget in forgets)]


def _history(machine, thread):
    """All that a user can ask of one thread, less the numbers of events and revisions, which may differ."""
    thread_id = copies.id_of(thread)
    read = _answer(machine, "read", thread_id, "--mode", "full")
    memories = _answer(machine, "memory", "search", "--limit", 100).get("results", [])
    cited = [memory for memory in memories if (memory["evidence"] or {}).get("thread_id") == thread_id]
    return {
        "threads": read.get("thread"),
        "events": sorted((event["at"] or "", event["kind"], event["text"]) for event in read.get("events", [])),
        "originals": _in_short(machine.attempt("export", thread_id, "--format", "original").raw),
        # A revision that becomes current again is listed twice, on the machines that saw both changes.
        "revisions": sorted(set(_revisions(machine, thread_id))),
        "notes": _answer(machine, "read", thread_id, "--summary", "notes").get("notes"),
        "memory": sorted((memory["id"], memory["version"], memory["title"], memory["body"]) for memory in cited),
    }


def _revisions(machine, thread_id):
    for number in itertools.count(1):
        revision = machine.attempt("export", thread_id, "--format", "original", "--revision", number)
        # A machine that has lost a line for good still exports what it has, with a warning.
        if revision.code and "may lack it" not in revision.err:
            return
        if revision.raw:
            yield _in_short(revision.raw)


def _in_short(original):
    return b" ".join(copies.WORD.findall(original)).decode(), zlib.crc32(original)


def _answer(machine, *arguments):
    run = machine.attempt(*arguments, "--json")
    return {} if run.code else json.loads(run.out)
