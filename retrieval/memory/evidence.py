"""What a record rests on: the event that it cites, and files that may since have changed."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from conversations import access
from conversations.journal import citations
from conversations.models import CHANGES, Event, Thread, Touch
from retrieval.memory.records import Record

MAX_HASHED_BYTES = 16 << 20


@dataclass
class Evidence:
    thread: Thread | None = None
    event: Event | None = None
    files: list[dict[str, Any]] = field(default_factory=list)
    changed_files: list[str] = field(default_factory=list)


def stamped(paths: Iterable[str]) -> list[dict[str, Any]]:
    return [{"path": path, "sha256": _digest(path) if access.may_see(path) else None} for path in paths]


def of(record: Record, *, has_index: bool) -> Evidence:
    """The caller holds `index.reading`."""
    found = Evidence(files=[file for file in record.files if access.may_see(str(file.get("path")))])
    if has_index and record.thread:
        found.thread = Thread.objects.filter(uid=record.thread).first()
        found.event = citations.event_of(found.thread, record.citation) if found.thread and record.citation else None
    for file in found.files:
        if _has_changed(path := str(file.get("path")), file.get("sha256"), record, has_index):
            found.changed_files.append(path)
    return found


def _has_changed(path: str, digest: str | None, record: Record, has_index: bool) -> bool:
    """By its content where the project is on this machine, and otherwise by the edits that later threads made."""
    if digest and ((now := _digest(path)) or Path(record.project).is_dir()):
        return now != digest
    edits = Touch.objects.filter(name=PurePosixPath(path).name, path=path, operation__in=CHANGES)
    return has_index and edits.filter(event__at__gt=record.updated).exists()


def _digest(path: str) -> str | None:
    try:
        if not Path(path).is_file() or Path(path).stat().st_size > MAX_HASHED_BYTES:
            return None
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:
        return None
