"""The part of the truth that is written here rather than captured: notes, memory, corrections and what to forget.

It has its own lock, and never waits for an ingest to end. `index.projecting` turns its entries into rows.
"""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

from conversations.journal.entry import JournalEntry, Position
from conversations.journal.reader import current, damaged_files, entries, files, own_entries, stamp
from conversations.journal.writer import Write, adopt, append, lacking, locked, moved_on, writer_id, writing

__all__ = [
    "JournalEntry",
    "Position",
    "Write",
    "adopt",
    "append",
    "current",
    "damaged_files",
    "entries",
    "files",
    "lacking",
    "locked",
    "moved_on",
    "own_entries",
    "stamp",
    "writer_id",
    "writing",
]

Entry = JournalEntry
Folded = TypeVar("Folded")


def folding(fold: Callable[[list[JournalEntry]], Folded]) -> Callable[[], Folded]:
    """Makes a function of this archive's entries into one that is worked out again only when they change."""
    from conversations.journal.tombstones import visible
    from conversations.lib import home

    folded = lru_cache(maxsize=1)(lambda *version: fold(visible(own_entries())))
    return wraps(fold)(lambda: folded(home.folder(), stamp()))
