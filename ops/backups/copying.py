"""Copies files into and out of generations, a chunk at a time."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from conversations.truth import disk
from conversations.truth.store import CHUNK_BYTES, Truth
from ops.backups.seals import FileDescription


def log_names(truth: Truth) -> list[str]:
    """Lists the logs of the journal as well as those of the threads."""
    journals = (path.relative_to(truth.folder).as_posix() for path in truth.folder.glob("journal/*/*.jsonl"))
    return sorted([*journals, *(name for name, _ in truth.logs())])


def is_log(name: str) -> bool:
    """Tells whether a name in a generation, which starts with `truth/`, is that of a log."""
    return bool(re.fullmatch(r"truth/(journal/[^/]+/[^/.][^/]*|(threads|shared)/.+/[a-z2-7]{13})\.jsonl", name))


def first_bytes(file: BinaryIO, size: int) -> Iterator[bytes]:
    file.seek(0)
    while size and (chunk := file.read(min(size, CHUNK_BYTES))):
        size -= len(chunk)
        yield chunk


def size_of(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def describe_chunks(chunks: Iterable[bytes], draft: disk.Draft | None = None) -> FileDescription:
    digest = hashlib.sha256()
    size = 0
    for chunk in chunks:
        digest.update(chunk)
        size += len(chunk)
        if draft:
            draft.write(chunk)
    return {"sha256": digest.hexdigest(), "size": size}


def copy(file: BinaryIO, size: int, target: Path) -> FileDescription:
    """Copies the first `size` bytes of a file, and describes the bytes that it wrote."""
    with disk.Draft(target.parent) as draft:
        description = describe_chunks(first_bytes(file, size), draft)
        draft.publish(target)
    return description


def link(source: Path, target: Path) -> bool:
    """Makes a hard link. Returns False where the file system has none, or the file has all that it can have."""
    with disk.writing(target):
        disk.make_folder(target.parent)
        try:
            os.link(source, target)
        except OSError:
            return False
        disk.sync_folder(target.parent)
    return True


def link_over(source: Path, target: Path) -> bool:
    """Replaces `target` in one step, and leaves the other names of the file that it was alone."""
    draft = target.with_name(f".draft-{target.name}")
    with disk.writing(target):
        draft.unlink(missing_ok=True)
        if not link(source, draft):
            return False
        draft.replace(target)
        disk.sync_folder(target.parent)
    return True
