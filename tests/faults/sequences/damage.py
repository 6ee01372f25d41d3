"""The steps that damage an archive or its backups."""

import shutil

from tests.faults.sequences import copies, steps
from tests.faults.sequences.kinds import mishap, pick, step


@mishap(4)
def flip_byte_in_log(world, machine, thread, place):
    _damage(machine, copies.log_of(machine.archive, thread), flip_byte, place)


@mishap(4)
def cut_log(world, machine, thread, place):
    _damage(machine, copies.log_of(machine.archive, thread), _cut_at_line_end, place)


@mishap(2)
def delete_log(world, machine, thread):
    machine.is_damaged = True
    copies.log_of(machine.archive, thread).unlink(missing_ok=True)


@mishap(1)
def flip_byte_in_journal(world, machine, place):
    _damage_journal(world, machine, flip_byte, place)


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
        logs[-1].write_bytes(flip_byte(logs[-1].read_bytes(), place))


@step(1)
def lose_archive_and_restore(world, machine):
    if copies.generations_in(machine.disk):
        shutil.rmtree(machine.archive)
        machine.has_lost_an_archive = True
        world.after_mishap(machine)
        steps.restore(world, machine)


def _damage(machine, path, spoil, place):
    if path.exists() and path.stat().st_size:
        machine.is_damaged = True
        path.write_bytes(spoil(path.read_bytes(), place))


def _damage_journal(world, machine, spoil, place):
    # The folders have random names, and a sequence must pick the same file each time that it is played.
    files = sorted(machine.archive.glob("truth/journal/*/*.jsonl"), key=lambda path: path.stat().st_mtime_ns)
    if files:
        machine.is_journal_damaged = True
        world.doubt_undoing(machine)
        _damage(machine, files[-1], spoil, place)


def flip_byte(content, place):
    flipped = bytearray(content)
    flipped[pick(range(len(content)), place)] ^= 1
    return bytes(flipped)


def _cut_at_line_end(content, place):
    lines = content.splitlines(keepends=True)
    return b"".join(lines[: pick(range(len(lines)), place)])
