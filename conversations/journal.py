"""The part of the truth that is written here rather than captured. It has its own lock, and never waits for ingest."""

import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any, TypeVar

from django.conf import settings

from conversations import home
from conversations.truth import disk
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from conversations.truth.writer import LogWriter, now

Folded = TypeVar("Folded")
Version = tuple[object, ...]


@dataclass(frozen=True)
class Entry:
    id: str
    at: str
    kind: str
    replaces: str | None
    body: dict[str, Any]

    @classmethod
    def of(cls, line: dict[str, Any]) -> "Entry":
        return cls(line["id"], line["at"], line["kind"], line["replaces"], line["body"])


Write = Callable[[str, dict[str, Any], str | None], Entry]  # takes the kind, the body, and the id that it replaces


def locked() -> AbstractContextManager[None]:
    return home.exclusive("journal.lock", on_wait=lambda: None)


@contextmanager
def writing() -> Iterator[Write]:
    """Nobody else writes until the block ends. Its entries are then stored together, or if it fails, none is."""
    home.create()
    with locked():
        new: list[Entry] = []
        time.sleep(0.001)  # Entries are ordered by their times, which must therefore differ from the last writer's.

        def write(kind: str, body: dict[str, Any], replaces: str | None) -> Entry:
            new.append(Entry(uuid.uuid4().hex, now(), kind, replaces, body))
            return new[-1]

        yield write
        _write(new)


def append(kind: str, body: dict[str, Any], replaces: str | None = None) -> Entry:
    with writing() as write:
        return write(kind, body, replaces)


def adopt(offered: list[Entry]) -> int:
    """Appends the entries of other journals that this one lacks, with their own ids and times. Returns how many."""
    with locked():
        if new := lacking(offered):
            _write(new)
    return len(new)


def lacking(offered: list[Entry]) -> list[Entry]:
    held = {entry.id for entry in entries(home.truth())}
    return list({entry.id: entry for entry in offered if entry.id not in held}.values())


def _write(new: list[Entry]) -> None:
    truth, at = home.truth(), now()
    with (
        LogReader(truth, f"journal/{writer_id()}/{at[:7]}.jsonl") as log,
        LogWriter(log.path, log.layout(), None, truth.set_aside) as writer,
    ):
        writer.commit_fields = {"modified": at}
        for entry in new:
            writer.entry(vars(entry))


def files(truth: Truth) -> list[str]:
    return sorted("/".join(file.path.split("/")[-3:]) for file in _files_in(str(truth.folder)))


def _files_in(truth_folder: str) -> Iterator[os.DirEntry[str]]:
    """Every title that is shown asks for these, and `glob` is too slow for that."""
    for writer in _listing(f"{truth_folder}/journal"):
        yield from (file for file in _listing(writer.path) if file.name.endswith(".jsonl"))


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return []


def entries(truth: Truth) -> list[Entry]:
    """Every entry, oldest first, from every machine."""
    found: dict[str, Entry] = {}
    for name in files(truth):
        with LogReader(truth, name) as log:
            found |= {line["id"]: Entry.of(line) for line in log.entries()}
    return sorted(found.values(), key=lambda entry: (entry.at, entry.id))


def folding(fold: Callable[[list[Entry]], Folded]) -> Callable[[], Folded]:
    """Makes a function of this archive's entries into one that is worked out again only when they change."""
    folded = lru_cache(maxsize=1)(lambda version: fold(_entries_at(version)))
    return wraps(fold)(lambda: folded(_version()))


def _version() -> Version:
    statuses = ((file.path, file.stat()) for file in _files_in(f"{settings.ARCHIVE_HOME}/truth"))
    return settings.ARCHIVE_HOME, *(
        (path, status.st_ino, status.st_size, status.st_ctime_ns) for path, status in statuses
    )


@lru_cache(maxsize=1)
def _entries_at(version: Version) -> list[Entry]:
    return entries(home.truth())


def damaged_files(truth: Truth) -> list[str]:
    def is_sound(name: str) -> bool:
        with LogReader(truth, name) as log:
            return check_log(log).is_sound

    return [name for name in files(truth) if not is_sound(name)]


def current(kind: str, truth: Truth | None = None) -> list[Entry]:
    """The entries of a kind that nothing has replaced, oldest first."""
    of_kind = [entry for entry in entries(truth or home.truth()) if entry.kind == kind]
    replaced = {entry.replaces for entry in of_kind}
    return [entry for entry in of_kind if entry.id not in replaced]


def writer_id() -> str:
    path = home.state() / "writer-id"
    if not path.exists():
        disk.write_atomically(path, uuid.uuid4().hex[:12].encode())
    return path.read_text().strip()
