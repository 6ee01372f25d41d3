"""The shape of `Thread.segments`, which projection writes and workstreams are made from."""

from datetime import timedelta
from typing import NamedTuple

GAP = timedelta(minutes=30)  # A longer pause ends a segment, and an episode of work.


class Segment(NamedTuple):
    """A run of a thread's events with no long pause. It is stored as a JSON list."""

    position: int  # of its first event
    start: float  # a timestamp
    end: float
    branch: str
