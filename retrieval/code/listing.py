"""What a lookup in the code index returns."""

from dataclasses import dataclass, field
from typing import NamedTuple


class ListedThread(NamedTuple):
    rank: tuple[float, ...]  # the lowest comes first, and among equals the newest thread
    event: int  # where the thread opens
    note: str


@dataclass
class Listing:
    threads: dict[int, ListedThread] = field(default_factory=dict)  # by thread key
    notices: list[str] = field(default_factory=list)
