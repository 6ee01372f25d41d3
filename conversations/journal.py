"""The part of the truth that is written here rather than captured. It has its own lock, and never waits for ingest."""

import uuid
from dataclasses import dataclass
from typing import Any

from conversations import home
from conversations.truth import disk
from conversations.truth.checking import check_log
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
    with home.exclusive("journal.lock", on_wait=lambda: None):
        entry = Entry(uuid.uuid4().hex, now(), kind, replaces, body)
        _write([entry])
    return entry


def adopt(offered: list[Entry]) -> int:
    """Appends the entries of other journals that this one lacks, with their own ids and times. Returns how many."""
    with home.exclusive("journal.lock", on_wait=lambda: None):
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
    return sorted(str(path.relative_to(truth.folder)) for path in (truth.folder / "journal").glob("*/*.jsonl"))


def entries(truth: Truth) -> list[Entry]:
    """Every entry, oldest first, from every machine."""
    found = {}
    for name in files(truth):
        with LogReader(truth, name) as log:
            for line in log.entries():
                found[line["id"]] = Entry(line["id"], line["at"], line["kind"], line["replaces"], line["body"])
    return sorted(found.values(), key=lambda entry: (entry.at, entry.id))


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
