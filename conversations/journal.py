"""The part of the truth that is written here rather than captured. It has its own lock, and never waits for ingest."""

import uuid
from dataclasses import dataclass
from typing import Any

from conversations import home
from conversations.truth import disk
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from conversations.truth.writer import LogWriter, now


@dataclass(frozen=True)
class Entry:
    id: str
    at: str
    kind: str
    replaces: str | None
    body: dict[str, Any]


def append(kind: str, body: dict[str, Any], replaces: str | None = None) -> Entry:
    home.create()
    truth = home.truth()
    with home.exclusive("journal.lock", on_wait=lambda: None):
        entry = Entry(uuid.uuid4().hex, now(), kind, replaces, body)
        with (
            LogReader(truth, f"journal/{writer_id()}/{entry.at[:7]}.jsonl") as log,
            LogWriter(log.path, log.layout(), None, truth.set_aside) as writer,
        ):
            writer.commit_fields = {"modified": entry.at}
            writer.entry(vars(entry))
    return entry


def current(kind: str, truth: Truth | None = None) -> list[Entry]:
    """The entries of a kind that nothing has replaced, oldest first, from every machine."""
    truth, entries = truth or home.truth(), {}
    for path in (truth.folder / "journal").glob("*/*.jsonl"):
        with LogReader(truth, str(path.relative_to(truth.folder))) as log:
            for line in log.entries():
                if line["kind"] == kind:
                    entries[line["id"]] = Entry(line["id"], line["at"], kind, line["replaces"], line["body"])
    replaced = {entry.replaces for entry in entries.values()}
    return sorted(
        (entry for entry in entries.values() if entry.id not in replaced), key=lambda entry: (entry.at, entry.id)
    )


def writer_id() -> str:
    path = home.state() / "writer-id"
    if not path.exists():
        disk.write_atomically(path, uuid.uuid4().hex[:12].encode())
    return path.read_text().strip()
