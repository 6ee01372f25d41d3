"""The files that a memory rests on, and whether they have changed since it was written."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath

from conversations import access
from conversations.models import CHANGES, Memory, Touch
from retrieval.memory import lookup

MAX_HASHED_BYTES = 16 << 20


@dataclass(frozen=True)
class CitedFile:
    path: str
    sha256: str | None  # of its content when it was cited, if it could be read


def for_journal(paths: Iterable[str]) -> list[dict[str, str | None]]:
    """Records the files as they are now. One that the grant may not see is not read."""
    return [asdict(CitedFile(path, _sha256(path) if access.may_see(path) else None)) for path in paths]


def visible(memory: Memory) -> list[CitedFile]:
    return [CitedFile(**file) for file in memory.files if access.may_see(file["path"])]


def has_changed(file: CitedFile, memory: Memory) -> bool:
    """Judges by its content where the project is on this machine, and otherwise by the edits of later threads."""
    if file.sha256:
        present = _sha256(file.path)
        if present or Path(memory.project).is_dir():
            return present != file.sha256
    edits = Touch.objects.filter(name=PurePosixPath(file.path).name, path=file.path, operation__in=CHANGES)
    return edits.filter(event__at__gt=lookup.changed_at(memory)).exists()


def _sha256(path: str) -> str | None:
    file = Path(path)
    try:
        if not file.is_file() or file.stat().st_size > MAX_HASHED_BYTES:
            return None
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return None
