"""The index: an SQLite file that is projected from the truth, and can always be made again."""

from conversations.index.building import prepare, rebuilding, throwaway
from conversations.index.errors import NoIndexError, damage, translate_errors
from conversations.index.file import identity, path
from conversations.index.reader import once_per_view, reading, reading_at_once
from conversations.index.renewal import renew_if_released

__all__ = [
    "NoIndexError",
    "damage",
    "identity",
    "once_per_view",
    "path",
    "prepare",
    "reading",
    "reading_at_once",
    "rebuilding",
    "renew_if_released",
    "throwaway",
    "translate_errors",
]
