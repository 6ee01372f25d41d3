"""Appends to the journal, under a lock of its own."""

import re
import shlex
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from django.dispatch import Signal

from conversations.journal.entry import JournalEntry
from conversations.journal.reader import entries, own_entries
from conversations.lib import home
from conversations.lib.state_files import DamagedFileError
from conversations.truth import disk
from conversations.truth.reader import LogReader
from conversations.truth.writer import LogWriter, now

WRITER_ID = re.compile(rb"[0-9a-f]{12}")

# Sent to a writer when its turn comes, and again when it has written. An open view of the index then moves forward.
moved_on = Signal()
# Takes the kind, the body, and the id that it replaces.
Write = Callable[[str, dict[str, Any], str | None], JournalEntry]


def locked() -> AbstractContextManager[None]:
    return home.exclusive("journal.lock", on_wait=lambda: None)


@contextmanager
def writing() -> Iterator[Write]:
    """Gives the caller its turn to write. The entries are stored together when the block ends, unless it fails."""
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
    """Returns the offered entries that this journal does not hold, each once."""
    held = {entry.id for entry in entries(home.truth())}
    return list({entry.id: entry for entry in offered if entry.id not in held}.values())


def _write(new: list[JournalEntry]) -> None:
    truth = home.truth()
    at = now()
    with (
        LogReader(truth, f"journal/{writer_id()}/{at[:7]}.jsonl") as log,
        LogWriter(log.path, log.layout(), None, truth.set_aside) as writer,
    ):
        writer.commit_fields = {"modified": at}
        for entry in new:
            writer.entry(vars(entry))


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
