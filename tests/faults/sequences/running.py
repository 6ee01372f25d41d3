"""Draws sequences, plays them and shortens them. A step is a line of text, such as `laptop cut_log oak 500`."""

import inspect
import random
import tempfile
from pathlib import Path
from unittest.mock import patch

from django.conf import settings

from tests.faults.sequences import damage, recovery, steps, syncing  # noqa: F401  They register their steps.
from tests.faults.sequences.kinds import KINDS
from tests.faults.sequences.world import MACHINES, THREADS, BrokenRuleError, World

LENGTH = 30
OPENING = ["say_and_ingest"] * 4  # Most steps do nothing to an empty archive.
EMPHASES = (1, 1, 1, 6)
# By seed in turn. Damage excuses some losses, and a remote is one more copy, so each is sometimes left out.
TOPICS = (
    ("steps", "syncing", "damage"),
    ("steps", "syncing"),
    ("steps", "syncing", "damage"),
    ("steps", "damage"),
)


def draw(seed):
    chance = random.Random(seed)
    # Each sequence favours a few kinds of step, and some keep to one thread, so that rare steps meet.
    kinds = {name: kind for name, kind in sorted(KINDS.items()) if kind.topic in TOPICS[seed % len(TOPICS)]}
    weights = [kind.weight * chance.choice(EMPHASES) for kind in kinds.values()]
    threads = THREADS[: chance.randint(1, len(THREADS))]
    names = OPENING + chance.choices(list(kinds), weights, k=LENGTH - len(OPENING))
    machine = chance.choice(MACHINES)
    thread = chance.choice(threads)
    sequence = []
    for number, name in enumerate(names):
        # Faults lie where several things happen to one log, so a step tends to stay with the last one's.
        if chance.random() < 0.5:
            machine = chance.choice(MACHINES)
        if chance.random() < 0.5:
            thread = chance.choice(threads)
        values = {
            "thread": thread,
            "new_word": f"word{number:04}",
            "place": str(chance.randrange(1000)),
            "other": chance.choice([other for other in MACHINES if other != machine]),
        }
        parameters = list(inspect.signature(KINDS[name].act).parameters)[2:]
        sequence.append(" ".join([machine, name, *(values[parameter] for parameter in parameters)]))
    return sequence


def play(sequence):
    # A third machine costs time, so it takes part only if it is named.
    names = MACHINES if any(MACHINES[2] in line.split() for line in sequence) else MACHINES[:2]
    # Looking for every other harness would be much of each ingest's time.
    providers = [name for name in settings.PROVIDERS if "claude_code" in name]
    with tempfile.TemporaryDirectory() as folder, patch.object(settings, "PROVIDERS", providers):
        world = World(Path(folder), names)
        for line in sequence:
            machine_name, name, *arguments = line.split()
            machine = world.machines[machine_name]
            KINDS[name].act(world, machine, *arguments)
            KINDS[name].afterwards(world, machine)
        recovery.recover_everything(world)


def failure_of(sequence):
    try:
        play(sequence)
    except BrokenRuleError as failure:
        return failure
    return None


def shorten(sequence, failure):
    """Leaves out ever smaller runs of steps, as long as the same rule is broken."""
    for size in (8, 4, 2, 1):
        for end in range(len(sequence), 0, -size):
            shorter = sequence[: max(end - size, 0)] + sequence[end:]
            found = failure_of(shorter)
            if found and found.rule == failure.rule:
                sequence = shorter
                failure = found
    return sequence, failure


def report(sequence, failure):
    lines = "\n".join(sequence)
    return f"{failure}\nTo replay it:\n\npython -m tests.faults.sequences --replay <<END\n{lines}\nEND\n"
