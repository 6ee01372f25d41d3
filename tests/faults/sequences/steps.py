"""The steps of everyday use."""

import io
import json
from unittest.mock import patch

from tests.faults.sequences import copies, recovery
from tests.faults.sequences.kinds import mishap, pick, step
from tests.faults.sequences.world import Forget, Stage, require_none
from tests.keyrings import FILE, give_keyring
from tests.transcripts import Claude

# The harness


@step(6)
def say(world, machine, thread, new_word):
    transcript = machine.transcripts.setdefault(thread, Claude(thread))
    number = int(new_word.removeprefix("word"))
    time = f"2026-03-01T10:{number // 60:02}:{number % 60:02}.000Z"
    transcript.user(f"remember {new_word} please", uuid=f"message-{number}", timestamp=time)
    transcript.save(machine)
    world.thread_of[new_word] = thread


@step(12)
def say_and_ingest(world, machine, thread, new_word):
    say(world, machine, thread, new_word)
    ingest(world, machine)


@mishap(3)
def rewrite_source(world, machine, thread, place):
    transcript = machine.transcripts.get(thread)
    if transcript and transcript.records:
        transcript.records.remove(pick(transcript.records, place))
        transcript.save(machine)


@mishap(6)
def delete_source(world, machine, thread):
    if transcript := machine.transcripts.pop(thread, None):
        (machine.home / transcript.path).unlink()


# Everyday commands


@step(5)
def ingest(world, machine):
    machine.attempt("ingest")


@step(4)
def note(world, machine, thread, new_word):
    world.thread_of[new_word] = thread
    world.notes.add(new_word)
    machine.attempt("note", thread, f"noted {new_word} here")


@step(3)
def add_memory(world, machine, thread, new_word):
    world.thread_of[new_word] = thread
    world.notes.add(new_word)
    for each in world.machines.values():
        each.may_have_memory = True
    machine.attempt("memory", "add", "rule", f"kept {new_word} in mind", "--thread", thread)


@step(2)
def edit_memory(world, machine, place):
    """Two machines may edit one memory before either has heard of the other's edit."""
    listed = machine.attempt("memory", "search", "--json")
    if listed.code == 0 and (memories := json.loads(listed.out)["results"]):
        memory = pick(sorted(memories, key=lambda memory: memory["title"]), place)
        machine.attempt("memory", "edit", memory["id"], "--if-version", memory["version"], "--body", f"see {place}")


@step(4)
def reindex(world, machine):
    machine.attempt("reindex")


@step(3)
def repair(world, machine):
    machine.attempt("verify", "--repair")


@step(1)
def follow_remedies(world, machine):
    recovery.follow_remedies(world, machine)


@step(7)
def backup(world, machine):
    machine.attempt("backup", machine.disk)


@step(4)
def sync_through_folder(world, machine):
    machine.attempt("backup", world.synced)
    machine.attempt("merge", world.synced)


@step(6)
def merge(world, machine, other):
    machine.attempt("merge", world.machines[other].archive)


@step(2)
def restore(world, machine):
    generations = copies.generations_in(machine.disk)
    if not generations:
        return
    machine.shown_when_set_aside |= machine.shown
    machine.attempt("restore", machine.disk, "--to", machine.archive, "--replace")
    machine.once_shown = set()
    machine.remote_id = ""
    world.doubt_undoing(machine)
    world.after_command(machine)
    require_none(world.missing(machine, copies.in_truth(generations[-1])), "A restore left out a sound line")


# Changing how the archive is stored


@step(5)
def compact(world, machine):
    machine.attempt("compact", "--idle-days", 0)


@step(1)
def undo_compacting(world, machine):
    machine.attempt("compact", "--undo")


@step(2)
def encrypt(world, machine):
    # A sync needs both keys, and the remote's passphrase may come to differ from the archive's.
    if not (machine.home / FILE).exists():
        give_keyring(machine)
    machine.attempt("encrypt", "--yes")


@step(1)
def undo_encrypting(world, machine):
    machine.attempt("encrypt", "--undo", "--yes")


# Forgetting


@step(3)
def forget(world, machine, thread):
    _forget(world, machine, thread, [thread], on_arrival=Stage.PENDING)


@step(1)
def forget_here(world, machine, thread):
    _forget(world, machine, thread, [thread, "--here"], on_arrival=None)


@step(2)
def forget_text(world, machine, place):
    if machine.shown:
        word = pick(sorted(machine.shown), place)
        with patch("sys.stdin", io.TextIOWrapper(io.BytesIO(word.encode()))):
            _forget(world, machine, word, ["--text"], on_arrival=Stage.DUE)


@step(3)
def undo_forget(world, machine, place):
    pending = [forget for forget in world.forgets if forget.stages.get(machine.name) is Stage.PENDING]
    if not pending:
        return
    thread = pick(pending, place).subject
    kept = world.words_of(thread) & copies.in_truth(machine.archive)
    run = machine.attempt("forget", "--undo", thread)
    for forget in pending:
        if forget.subject == thread and run.code == 0:
            forget.stages[machine.name] = Stage.UNKNOWN if machine.is_journal_damaged else Stage.UNDONE
    machine.look()
    if not machine.is_damaged:
        hidden_by_others = [forget for forget in world.forgets if forget not in pending or forget.subject != thread]
        still_forgotten = {word for forget in hidden_by_others for word in world.words_of(forget.subject)}
        require_none(kept - world.notes - still_forgotten - machine.shown, "An undo did not bring a thread back")


@step(2)
def end_grace_period(world, machine):
    world.end_grace_period(machine)


def _forget(world, machine, subject, arguments, on_arrival):
    before = copies.journal_entries(machine.archive)
    run = machine.attempt("forget", *arguments, "--yes")
    entries = copies.journal_entries(machine.archive) - before
    if run.code == 0 or entries:
        stage = Stage.ERASED if run.code == 0 else Stage.UNKNOWN
        world.forgets.append(Forget(subject, entries, on_arrival, {machine.name: stage}))
