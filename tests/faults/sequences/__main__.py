"""Plays random sequences for as long as it is told, or replays one from standard input."""

import argparse
import sys
import time

import tests.conftest  # noqa: F401  It sets Django up, away from the real home directory.
from tests.faults.sequences import running


def explore(first_seed, minutes):
    """Returns whether every sequence passed."""
    deadline = time.monotonic() + 60 * minutes
    steps = 0
    failures = 0
    seed = first_seed
    while time.monotonic() < deadline:
        sequence = running.draw(seed)
        steps += len(sequence)
        if failure := running.failure_of(sequence):
            print(f"Seed {seed} fails. Shortening it.", flush=True)
            print(running.report(*running.shorten(sequence, failure)), flush=True)
            failures += 1
        seed += 1
    print(f"Seeds {first_seed} to {seed - 1}: {seed - first_seed} sequences, {steps} steps, {failures} failed.")
    return not failures


parser = argparse.ArgumentParser(prog="python -m tests.faults.sequences", description=__doc__)
parser.add_argument("--minutes", type=float, default=4)
parser.add_argument("--seed", type=int, default=0, help="the first seed")
parser.add_argument("--replay", action="store_true", help="play the steps on standard input, one on each line")
options = parser.parse_args()
if options.replay:
    running.play(sys.stdin.read().strip().splitlines())
    print("The sequence passes.")
elif not explore(options.seed, options.minutes):
    sys.exit(1)
