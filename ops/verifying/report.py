from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby


@dataclass
class VerifyReport:
    problems: list[str] = field(default_factory=list)  # what is wrong now, after any repair
    unchecked: list[str] = field(default_factory=list)  # checks that could not be run, and why
    repaired: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # what this repair could not bring back as it was
    logs: int = 0
    blobs: int = 0
    threads: int = 0  # that were compared with a fresh projection
    events: int = 0


def spans(numbers: Iterable[int]) -> str:
    """Such as "3, 7-9"."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
