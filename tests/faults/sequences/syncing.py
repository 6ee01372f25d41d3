"""The steps that go through the remote."""

import json

from tests.faults import injection
from tests.faults.sequences import convergence, damage, steps
from tests.faults.sequences.kinds import mishap, pick, step
from tests.faults.sequences.world import BrokenRuleError
from tests.transcripts import Claude

FAULTS = ("kill", "full disk", "power cut")
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgoA" * 1500}}
STEPS_IN_A_SYNC = 50  # about as many writes, renames and the like as a busy one makes


@step(26)
def sync(world, machine):
    world.sync(machine)


@step(12)
def say_and_sync(world, machine, thread, new_word):
    steps.say(world, machine, thread, new_word)
    sync(world, machine)


@step(3)
def paste_image_and_sync(world, machine, thread, new_word):
    """The image is kept as a blob. It is always the same, so that several logs come to share it."""
    steps.say(world, machine, thread, new_word)
    transcript = machine.transcripts[thread]
    message = transcript.records[-1]["message"]
    message["content"] = [{"type": "text", "text": message["content"]}, IMAGE]
    transcript.save(machine)
    sync(world, machine)


@step(5)
def carry_on(world, machine, thread, new_word):
    """Continues the session from the archive's copy, while the machine that began it may go on too."""
    if thread not in machine.transcripts:
        original = machine.attempt("export", thread, "--format", "original")
        if original.code == 0:
            machine.transcripts[thread] = Claude(thread)
            machine.transcripts[thread].records = list(map(json.loads, original.raw.splitlines()))
    say_and_sync(world, machine, thread, new_word)


@step(2)
def sync_and_verify(world, machine):
    world.sync(machine, "--verify")


@step(8)
def interrupt_sync(world, machine, place):
    number = pick(range(1, STEPS_IN_A_SYNC), place)
    try:
        injection.interrupted(machine, ["sync", world.remote.folder], FAULTS[int(place) % len(FAULTS)], number)
    except AssertionError as error:
        raise BrokenRuleError("An interrupted `sync` ended in a traceback", str(error)) from error


@step(8)
def sync_half_arrived(world, machine, place):
    with world.remote.half_arrived(machine.last_seen, seed=place):
        world.sync(machine, is_whole=False)


@step(2)
def change_passphrase(world, machine):
    new = f"passphrase {len(world.remote.passphrases)}"
    machine.env["THREADARK_NEW_PASSPHRASE"] = new
    if machine.attempt("sync", world.remote.folder, "--change-passphrase").code == 0:
        world.remote.passphrases.append(new)
        for each in world.machines.values():
            each.remote_passphrase = new


@step(2)
def retire_earlier_selves(world, machine):
    for earlier in convergence.earlier_selves(world, world.sync(machine)):
        world.sync(machine, "--retire", earlier)


@mishap(3)
def delete_object(world, machine, place):
    if names := list(world.remote.files()):
        (world.remote.folder / pick(names, place)).unlink()


@mishap(3)
def alter_object(world, machine, place):
    if names := list(world.remote.files()):
        path = world.remote.folder / pick(names, place)
        path.write_bytes(damage.flip_byte(path.read_bytes(), 999))
