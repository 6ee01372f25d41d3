"""Reads the journal's files. Features read its projection in the index instead."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from django.conf import settings

from conversations.journal.entry import JournalEntry
from conversations.lib import home
from conversations.provider import fingerprint
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth


def files(truth: Truth) -> list[str]:
    """Returns the names of the journal's files, below the truth folder."""
    return sorted("/".join(file.path.split("/")[-3:]) for file in _files_in(str(truth.folder)))


def _files_in(truth_folder: str) -> Iterator[os.DirEntry[str]]:
    """Every read of the index asks for these, and `glob` is too slow for that."""
    for writer in _listing(f"{truth_folder}/journal"):
        yield from (file for file in _listing(writer.path) if file.name.endswith(".jsonl"))


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return []


def entries(truth: Truth) -> list[JournalEntry]:
    """Returns every entry, oldest first, from every machine."""
    found: dict[str, JournalEntry] = {}
    for name in files(truth):
        with LogReader(truth, name) as log:
            for entry in map(JournalEntry.of, log.entries()):
                # A release that knows no `order` drops it from the copies that it merges.
                if entry.order or entry.id not in found or not found[entry.id].order:
                    found[entry.id] = entry
    return sorted(found.values(), key=lambda entry: (entry.position, entry.id))


def own_entries() -> list[JournalEntry]:
    """Returns this archive's entries. They are read again only when a file has changed, so do not alter the list."""
    return _entries_at(home.folder(), stamp())


def stamp() -> int:
    """Returns a number that changes whenever a file of this archive's journal does."""
    states = []
    for file in _files_in(f"{settings.ARCHIVE_HOME}/truth"):
        status = file.stat()
        states.append((file.name, status.st_ino, status.st_size, status.st_ctime_ns))
    return fingerprint(repr(sorted(states)))


@lru_cache(maxsize=1)
def _entries_at(archive: Path, journal_stamp: int) -> list[JournalEntry]:
    return entries(home.truth())


def damaged_files(truth: Truth) -> list[str]:
    def is_sound(name: str) -> bool:
        with LogReader(truth, name) as log:
            return check_log(log).is_sound

    return [name for name in files(truth) if not is_sound(name)]


def current(kind: str, truth: Truth | None = None) -> list[JournalEntry]:
    """Returns the entries of a kind that nothing has replaced, oldest first."""
    of_kind = [entry for entry in entries(truth or home.truth()) if entry.kind == kind]
    replaced = {entry.replaces for entry in of_kind}
    return [entry for entry in of_kind if entry.id not in replaced]
