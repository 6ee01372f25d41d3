"""The kinds of step. One that does not apply does nothing, so any part of a sequence is a sequence too.

A step's parameters after `world` and `machine` are drawn by their names: see `running.draw`.
"""

import io
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from unittest.mock import patch

from tests.faults.sequences import copies, recovery
from tests.faults.sequences.world import Forget, Stage, World, require_none
from tests.transcripts import Claude


@dataclass(frozen=True)
class Kind:
    act: Callable
    weight: int  # how often it is drawn
    afterwards: Callable


KINDS = {}


def step(weight, afterwards=World.after_command):
    def register(act):
        KINDS[act.__name__] = Kind(act, weight, afterwards)
        return act

    return register


def mishap(weight):
    return step(weight, afterwards=World.after_mishap)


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
        transcript.records.remove(_pick(transcript.records, place))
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
    _doubt_undoing(world, machine)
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
        word = _pick(sorted(machine.shown), place)
        with patch("sys.stdin", io.TextIOWrapper(io.BytesIO(word.encode()))):
            _forget(world, machine, word, ["--text"], on_arrival=Stage.DUE)


@step(3)
def undo_forget(world, machine, place):
    pending = [forget for forget in world.forgets if forget.stages.get(machine.name) is Stage.PENDING]
    if not pending:
        return
    thread = _pick(pending, place).subject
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
    if not machine.archive.exists():
        return
    config = machine.archive / "config.toml"
    config.write_text("[forget]\ngrace_days = 0\n")
    run = machine.attempt("forget", "--again")
    config.unlink()
    for forget in world.forgets:
        if forget.stages.get(machine.name) is Stage.PENDING:
            is_done = run.code == 0 and not machine.is_journal_damaged
            forget.stages[machine.name] = Stage.ERASED if is_done else Stage.DUE


def _forget(world, machine, subject, arguments, on_arrival):
    before = copies.journal_entries(machine.archive)
    run = machine.attempt("forget", *arguments, "--yes")
    entries = copies.journal_entries(machine.archive) - before
    if run.code == 0 or entries:
        stage = Stage.ERASED if run.code == 0 else Stage.UNKNOWN
        world.forgets.append(Forget(subject, entries, on_arrival, {machine.name: stage}))


def _doubt_undoing(world, machine):
    for forget in world.forgets:
        if forget.stages.get(machine.name) is Stage.UNDONE:
            forget.stages[machine.name] = Stage.UNKNOWN


# Damage


@mishap(4)
def flip_byte_in_log(world, machine, thread, place):
    _damage(machine, copies.log_of(machine.archive, thread), _flip_byte, place)


@mishap(4)
def cut_log(world, machine, thread, place):
    _damage(machine, copies.log_of(machine.archive, thread), _cut_at_line_end, place)


@mishap(2)
def delete_log(world, machine, thread):
    machine.is_damaged = True
    copies.log_of(machine.archive, thread).unlink(missing_ok=True)


@mishap(1)
def flip_byte_in_journal(world, machine, place):
    _damage_journal(world, machine, _flip_byte, place)


@mishap(2)
def cut_journal(world, machine, place):
    _damage_journal(world, machine, _cut_at_line_end, place)


@mishap(2)
def delete_index(world, machine):
    machine.is_damaged = True
    machine.drop_index()


@mishap(1)
def garble_index(world, machine):
    _damage(machine, machine.archive / "index.db", lambda content, place: content[::-1], place=0)


@mishap(3)
def rot_backup(world, machine, thread, place):
    """The file is written in place, so every generation that has a hard link to it rots too."""
    logs = [copies.log_of(generation, thread) for generation in copies.generations_in(machine.disk)]
    if logs and logs[-1].exists():
        logs[-1].write_bytes(_flip_byte(logs[-1].read_bytes(), place))


@step(1)
def lose_archive_and_restore(world, machine):
    if copies.generations_in(machine.disk):
        shutil.rmtree(machine.archive)
        world.after_mishap(machine)
        restore(world, machine)


def _damage(machine, path, spoil, place):
    if path.exists() and path.stat().st_size:
        machine.is_damaged = True
        path.write_bytes(spoil(path.read_bytes(), place))


def _damage_journal(world, machine, spoil, place):
    # The folders have random names, and a sequence must pick the same file each time that it is played.
    files = sorted(machine.archive.glob("truth/journal/*/*.jsonl"), key=lambda path: path.stat().st_mtime_ns)
    if files:
        machine.is_journal_damaged = True
        _doubt_undoing(world, machine)
        _damage(machine, files[-1], spoil, place)


def _flip_byte(content, place):
    flipped = bytearray(content)
    flipped[_pick(range(len(content)), place)] ^= 1
    return bytes(flipped)


def _cut_at_line_end(content, place):
    lines = content.splitlines(keepends=True)
    return b"".join(lines[: _pick(range(len(lines)), place)])


def _pick(items, place):
    """A place is in thousandths, so that it keeps its meaning when a sequence is shortened."""
    return items[len(items) * int(place) // 1000]
