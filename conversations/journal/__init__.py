"""The part of the truth that is written here rather than captured. It has its own lock, and never waits for ingest."""

import os
import re
import shlex
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, wraps
from typing import Any, NamedTuple, TypeVar

from django.conf import settings
from django.dispatch import Signal

from conversations.lib import home
from conversations.lib.state_files import DamagedFileError
from conversations.provider import fingerprint
from conversations.truth import disk
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from conversations.truth.writer import LogWriter, now

Folded = TypeVar("Folded")
Version = tuple[object, ...]
WRITER_ID = re.compile(rb"[0-9a-f]{12}")

# Sent to a writer when its turn comes, and again when it has written. An open view of the index then moves forward.
moved_on = Signal()


class Position(NamedTuple):
    """Where an entry stands in the journal: after all that its writer had seen, and otherwise by its time."""

    horizon: str  # the latest time in the entry, or in any that its writer had seen
    setbacks: int  # how often a clock was found to have gone back, since an entry last moved the horizon
    at: str
    step: int  # among the entries of one millisecond

    def following(self, at: str) -> "Position":
        """Returns the next position, for a time that is not past the horizon."""
        if at == self.at:
            return self._replace(step=self.step + 1)
        # Not a plain counter, so that behind one far horizon the later of two machines' edits still wins.
        setbacks = self.setbacks + 1 if at < self.at else self.setbacks
        return Position(self.horizon, setbacks, at, 0)


@dataclass(frozen=True)
class JournalEntry:
    id: str
    at: str
    kind: str
    replaces: str | None
    body: dict[str, Any]
    order: tuple[str, int, int] | None = None  # its position less `at`, if the time alone would misplace it

    @classmethod
    def of(cls, line: dict[str, Any]) -> "JournalEntry":
        order = tuple(line["order"]) if line.get("order") else None
        return cls(line["id"], line["at"], line["kind"], line["replaces"], line["body"], order)

    @property
    def position(self) -> Position:
        horizon, setbacks, step = self.order or (self.at, 0, 0)
        return Position(horizon, setbacks, self.at, step)

    def dated(self, present: datetime) -> datetime:
        """Returns the time to count its age from: never in the future, and if possible not before what it followed."""
        horizon = datetime.fromisoformat(self.position.horizon)
        return horizon if horizon <= present else min(datetime.fromisoformat(self.at), present)


Entry = JournalEntry
Write = Callable[
    [str, dict[str, Any], str | None], JournalEntry
]  # takes the kind, the body, and the id that it replaces


def locked() -> AbstractContextManager[None]:
    return home.exclusive("journal.lock", on_wait=lambda: None)


@contextmanager
def writing() -> Iterator[Write]:
    """Nobody else writes until the block ends. Its entries are then stored together, or if it fails, none is."""
    home.create()
    with locked():
        new: list[JournalEntry] = []
        seen = own_entries()
        moved_on.send(None)

        def write(kind: str, body: dict[str, Any], replaces: str | None) -> JournalEntry:
            at = now()
            earlier = new or seen
            order = _order_after(earlier[-1], at) if earlier else None
            new.append(JournalEntry(uuid.uuid4().hex, at, kind, replaces, body, order))
            return new[-1]

        yield write
        _write(new)
    moved_on.send(None)


def _order_after(last: JournalEntry, at: str) -> tuple[str, int, int] | None:
    if at > last.position.horizon:
        return None
    position = last.position.following(at)
    return position.horizon, position.setbacks, position.step


def append(kind: str, body: dict[str, Any], replaces: str | None = None) -> JournalEntry:
    with writing() as write:
        return write(kind, body, replaces)


def adopt(offered: list[JournalEntry]) -> int:
    """Appends the entries of other journals that this one lacks, with their own ids and times. Returns how many."""
    with locked():
        if new := lacking(offered):
            _write(new)
    return len(new)


def lacking(offered: list[JournalEntry]) -> list[JournalEntry]:
    held = {entry.id for entry in entries(home.truth())}
    return list({entry.id: entry for entry in offered if entry.id not in held}.values())


def _write(new: list[JournalEntry]) -> None:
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


def entries(truth: Truth) -> list[JournalEntry]:
    """Every entry, oldest first, from every machine."""
    found: dict[str, JournalEntry] = {}
    for name in files(truth):
        with LogReader(truth, name) as log:
            for entry in map(JournalEntry.of, log.entries()):
                # A release that knows no `order` drops it from the copies that it merges.
                if entry.order or entry.id not in found or not found[entry.id].order:
                    found[entry.id] = entry
    return sorted(found.values(), key=lambda entry: (entry.position, entry.id))


def folding(fold: Callable[[list[JournalEntry]], Folded]) -> Callable[[], Folded]:
    """Makes a function of this archive's entries into one that is worked out again only when they change."""
    folded = lru_cache(maxsize=1)(lambda version: fold(_visible_at(version)))
    return wraps(fold)(lambda: folded(_version()))


def own_entries() -> list[JournalEntry]:
    """Returns this archive's entries. They are read again only when a file has changed, so do not alter the list."""
    return _entries_at(_version())


def stamp() -> int:
    """Returns a number that changes whenever a file of this archive's journal does."""
    return fingerprint(repr(_version()[1]))


def _version() -> Version:
    states = []
    for file in _files_in(f"{settings.ARCHIVE_HOME}/truth"):
        status = file.stat()
        states.append((file.name, status.st_ino, status.st_size, status.st_ctime_ns))
    return settings.ARCHIVE_HOME, tuple(sorted(states))


@lru_cache(maxsize=1)
def _entries_at(version: Version) -> list[JournalEntry]:
    return entries(home.truth())


@lru_cache(maxsize=1)
def _visible_at(version: Version) -> list[JournalEntry]:
    from conversations.journal.tombstones import visible  # Imported late, since that module is built on this one.

    return visible(_entries_at(version))


def damaged_files(truth: Truth) -> list[str]:
    def is_sound(name: str) -> bool:
        with LogReader(truth, name) as log:
            return check_log(log).is_sound

    return [name for name in files(truth) if not is_sound(name)]


def current(kind: str, truth: Truth | None = None) -> list[JournalEntry]:
    """The entries of a kind that nothing has replaced, oldest first."""
    of_kind = [entry for entry in entries(truth or home.truth()) if entry.kind == kind]
    replaced = {entry.replaces for entry in of_kind}
    return [entry for entry in of_kind if entry.id not in replaced]


def writer_id() -> str:
    """Returns the name of this machine's folder, in the journal and in each destination of backups."""
    path = home.state() / "writer-id"
    if not path.exists():
        with disk.writing(path):
            disk.make_folder(home.state())
        with home.exclusive("writer-id.lock", on_wait=lambda: None):
            if not path.exists():
                disk.write_atomically(path, uuid.uuid4().hex[:12].encode())
    name = path.read_bytes().strip()
    if not WRITER_ID.fullmatch(name):
        remedy = (
            f"Run `rm {shlex.quote(str(path))}`, and this machine takes a new id. "
            "The notes, memory and backups that it wrote under the old one are kept. "
            "Then run `threadark nightly` to back up under the new one."
        )
        raise DamagedFileError(path, "it is cut short or garbled" if name else "it is empty", remedy)
    return name.decode()
