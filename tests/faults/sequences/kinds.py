"""The register of the kinds of step. One that does not apply does nothing, so any part of a sequence is a sequence too.

A step's parameters after `world` and `machine` are drawn by their names: see `running.draw`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tests.faults.sequences.world import World


@dataclass(frozen=True)
class Kind:
    act: Callable
    weight: int  # how often it is drawn
    afterwards: Callable
    topic: str  # the name of the module that defines it


KINDS = {}


def step(weight, afterwards=World.after_command):
    def register(act):
        KINDS[act.__name__] = Kind(act, weight, afterwards, act.__module__.rpartition(".")[2])
        return act

    return register


def mishap(weight):
    return step(weight, afterwards=World.after_mishap)


def pick(items, place):
    """A place is in thousandths, so that it keeps its meaning when a sequence is shortened."""
    return items[len(items) * int(place) // 1000]
