"""Writes a thread's original files out again. These are never masked."""

import filecmp
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from conversations.lib import home
from conversations.lib.errors import ArchiveError
from conversations.models import Log
from conversations.truth import disk
from conversations.truth.layout import Layout, Part
from conversations.truth.originals import original_bytes
from conversations.truth.reader import LogReader


@dataclass
class Originals:
    log: LogReader
    layout: Layout
    parts: list[Part]
    revision: int
    revisions: int

    def main_file(self) -> Iterator[bytes]:
        transcript = next((part for part in self.parts if part.form != "file"), self.parts[0])
        return original_bytes(self.log, transcript)

    def files(self) -> dict[PurePosixPath, Iterator[bytes]]:
        """Returns each file's content, by a relative path that cannot lead out of a folder."""
        files: dict[PurePosixPath, Iterator[bytes]] = {}
        for part in self.parts:
            path = inside(part.fields["path"])
            if part.form == "rows" or path in files:
                # Several parts may come from one file: a database's tables, say.
                path = path.with_name(f"{path.name}.{'-'.join(inside(part.name).parts)}.jsonl")
            files[path] = gathered(original_bytes(self.log, part))
        return files

    def write_to(self, folder: Path) -> list[Path]:
        return [write_new(folder / path, chunks) for path, chunks in self.files().items()]


def write_new(target: Path, chunks: Iterable[bytes]) -> Path:
    """Writes a file, but never replaces one: it may be the user's own."""
    with disk.Draft(target.parent) as draft:
        for chunk in chunks:
            draft.write(chunk)
        if not os.path.lexists(target):
            draft.publish(target)
        elif not filecmp.cmp(draft.path, target, shallow=False):
            raise ArchiveError(f"{target} exists and differs, so it was left alone. Export it elsewhere.")
    return target


@contextmanager
def originals(row: Log, revision: int | None = None) -> Iterator[Originals]:
    """Opens a revision, by default the last. A sub-agent that was written inline has no file but its parent's."""
    with LogReader(home.truth(), row.name) as log:
        layout = log.layout()
        revisions = layout.revisions()
        if layout.size < row.size:
            raise ArchiveError(f"{log.path} is damaged, so the export would not be exact. Restore it from a backup.")
        revision = len(revisions) if revision is None else revision
        if not 1 <= revision <= len(revisions):
            raise ArchiveError(f"The thread has no revision {revision}. Its revisions are 1 to {len(revisions)}.")
        parts = revisions[revision - 1]
        yield Originals(log, layout, parts, revision, len(revisions))
        if any(part.id < layout.last_loss for part in parts):
            raise ArchiveError(f"{log.path} has a damaged line, so this export may lack it. Restore it from a backup.")


def inside(path: str) -> PurePosixPath:
    """Strips a path of any components that could lead out of a folder."""
    names = [name for name in PurePosixPath(path.replace("\0", "")).parts if name.strip("/") not in ("", "..")]
    return PurePosixPath(*names or ["file"])


def gathered(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Joins small chunks into ones of about a megabyte."""
    waiting = bytearray()
    for chunk in chunks:
        waiting += chunk
        if len(waiting) > 1 << 20:
            yield bytes(waiting)
            waiting.clear()
    yield bytes(waiting)
