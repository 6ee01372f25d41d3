"""Copies files into and out of generations, a chunk at a time."""

import io
import os
import re
from pathlib import Path
from typing import BinaryIO

from conversations.truth import disk, stored
from conversations.truth.frames import Form
from conversations.truth.store import Truth
from ops.backups import seals
from ops.backups.seals import FileDescription


def log_names(truth: Truth) -> list[str]:
    """Lists the logs of the journal as well as those of the threads."""
    journals = (path.relative_to(truth.folder).as_posix() for path in truth.folder.glob("journal/*/*.jsonl"))
    return sorted([*journals, *(name for name, _ in truth.logs())])


def is_log(name: str) -> bool:
    """Tells whether a name in a generation, which starts with `truth/`, is that of a log."""
    return bool(re.fullmatch(r"truth/(journal/[^/]+/[^/.][^/]*|(threads|shared)/.+/[a-z2-7]{13})\.jsonl", name))


def is_heading(name: str) -> bool:
    """Tells whether it is the manifest or a file beside it. These say how the others are stored, so they go first."""
    return bool(re.fullmatch(r"truth/[^/.][^/]*", name))


def size_of(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def copy(file: BinaryIO, size: int, folder: Path, name: str) -> FileDescription:
    """Copies the first `size` bytes of a file into an archive or a generation, and describes what it wrote."""
    target = folder / name
    form = stored.form_of(file)
    if form is Form.PLAIN and not (is_log(name) or name.startswith("truth/blobs/")):
        # The manifest and the settings are plain even in an encrypted archive.
        data = b"".join(stored.chunks(file, 0, size))
        disk.write_atomically(target, data)
        return seals.describe_start(io.BytesIO(data))
    if form is Form.PACKED is stored.form_for(folder, form) and (description := _copy_frames(file, size, target)):
        return description
    with stored.Draft(target.parent, form) as draft:
        description = seals.describe_start(file, size, draft)
        draft.publish(target)
    return description


def _copy_frames(file: BinaryIO, size: int, target: Path) -> FileDescription | None:
    """Spares packing a file again, if all of it is wanted and sound. What is described is the copy."""
    packing = stored.packing_of(file)
    if not packing or packing.size != size:
        return None
    with disk.Draft(target.parent) as draft:
        for start in range(0, packing.stored_size, stored.CHUNK_BYTES):
            draft.write(os.pread(packing.descriptor, min(stored.CHUNK_BYTES, packing.stored_size - start), start))
        with stored.open_file(draft.path) as copied:
            description = seals.describe_start(copied)
            if stored.damaged_frames(copied) or stored.form_of(copied) is not Form.PACKED:
                return None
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
