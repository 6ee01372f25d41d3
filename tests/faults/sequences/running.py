"""Draws sequences, plays them and shortens them. A step is a line of text, such as `laptop cut_log oak 500`."""

import inspect
import random
import tempfile
from pathlib import Path

from tests.faults.sequences import recovery
from tests.faults.sequences.steps import KINDS
from tests.faults.sequences.world import MACHINES, THREADS, BrokenRuleError, World

LENGTH = 30
OPENING = ["say_and_ingest"] * 4  # Most steps do nothing to an empty archive.
EMPHASES = (1, 1, 1, 6)


def draw(seed):
    chance = random.Random(seed)
    # Each sequence favours a few kinds of step, and some keep to one thread, so that rare steps meet.
    weights = [kind.weight * chance.choice(EMPHASES) for kind in KINDS.values()]
    threads = THREADS[: chance.randint(1, len(THREADS))]
    names = OPENING + chance.choices(list(KINDS), weights, k=LENGTH - len(OPENING))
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
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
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
    steps = "\n".join(sequence)
    return f"{failure}\nTo replay it:\n\npython -m tests.faults.sequences --replay <<END\n{steps}\nEND\n"
