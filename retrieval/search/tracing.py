"""Lets the search lab watch a search. When no one watches, a hook does no more than read a variable."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from retrieval.search.arrays import Floats, Integers


@dataclass
class Trace:
    milliseconds: dict[str, float] = field(default_factory=dict)  # by stage, in the order in which they ran
    signs: dict[str, Floats] = field(default_factory=dict)  # what each adds to a thread's score, by thread key
    weights: Floats | None = None  # what the sum of its signs is multiplied by
    term_worth: list[tuple[str, float]] = field(default_factory=list)
    term_passages: list[Integers] = field(default_factory=list)  # in the same order
    last_stage_ended: float = field(default_factory=time.perf_counter)


_current: ContextVar[Trace | None] = ContextVar("trace", default=None)


def current() -> Trace | None:
    return _current.get()


@contextmanager
def watching() -> Iterator[Trace]:
    trace = Trace()
    token = _current.set(trace)
    try:
        yield trace
    finally:
        _current.reset(token)


def finished(stage: str) -> None:
    """Gives a stage all the time since the one before it."""
    if trace := _current.get():
        now = time.perf_counter()
        trace.milliseconds[stage] = trace.milliseconds.get(stage, 0) + 1000 * (now - trace.last_stage_ended)
        trace.last_stage_ended = now
