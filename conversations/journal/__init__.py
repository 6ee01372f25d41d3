"""The part of the truth that is written here rather than captured: notes, memory, corrections and what to forget.

It has its own lock, and never waits for an ingest to end. `index.projecting` turns its entries into rows.
"""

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
