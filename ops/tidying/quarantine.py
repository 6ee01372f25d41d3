"""The quarantine: a folder in Downloads, so that a move into it is one rename and never a copy.

Each batch has `manifest.json` and `files/`. At every moment a file is whole, in Downloads, in its batch or in both.
"""

import fcntl
import itertools
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from conversations.lib.errors import ArchiveError
from conversations.truth import disk
from ingest.capture.cursors import stamp

NAME = "threadark-quarantine"
BATCH = re.compile(r"(\d+)_\d{4}-\d\d-\d\d(_undone)?")
MAX_STEM_BYTES = 200


def put_away(folder: Path, files: Mapping[Path, tuple[os.stat_result, str]]) -> tuple[Path, list[Path]]:
    """Takes each file's state when it was judged, and the reason. Returns the new batch, and what was moved there."""
    number = max(_batches(folder), default=0) + 1
    batch = folder / NAME / f"{number:03}_{date.today()}"
    manifest = [
        {"path": str(path), "bytes": status.st_size, "modified": status.st_mtime, "reason": reason}
        for path, (status, reason) in files.items()
    ]
    disk.write_atomically(batch / "manifest.json", json.dumps({"files": manifest}, indent=1).encode())
    # It is new, so no rename into it can replace anything.
    disk.make_folder(batch / "files")
    moved = []
    for path, (status, _) in files.items():
        if os.path.lexists(path) and stamp(path.lstat())[:3] == stamp(status)[:3]:
            path.rename(batch / "files" / path.name)
            moved.append(path)
    disk.sync_folder(batch / "files")
    disk.sync_folder(folder)
    return batch, moved


def put_back(folder: Path) -> tuple[Path, dict[Path, Path]] | None:
    """Returns the last batch, and where each of its files went. It goes by the files, so it needs no manifest."""
    waiting = [batch for _, batch in sorted(_batches(folder).items()) if _can_be_undone(batch)]
    if not waiting:
        return None
    batch = waiting[-1]
    # Hidden files are never put there by tidy, but a file manager leaves its own.
    held = [path for path in sorted((batch / "files").iterdir()) if not path.name.startswith(".")]
    places = {path: _give_free_name(path, folder) for path in held}
    disk.sync_folder(folder)
    for path in held:
        if os.path.lexists(path):
            path.unlink()  # Only its second name goes.
    undone = batch.rename(f"{batch}_undone")
    disk.sync_folder(undone.parent)
    return undone, places


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    if (folder / NAME).is_symlink():
        raise ArchiveError(f"{folder / NAME} is a link, and tidy follows none. Move it aside. Nothing was changed.")
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _batches(folder: Path) -> dict[int, Path]:
    return {int(name[1]): path for path in (folder / NAME).glob("*") if (name := BATCH.fullmatch(path.name))}


def _can_be_undone(batch: Path) -> bool:
    files = batch / "files"
    return not batch.name.endswith("_undone") and files.is_dir() and not (batch.is_symlink() or files.is_symlink())


def _give_free_name(held: Path, folder: Path) -> Path:
    """Links the file into the folder, because a rename would replace one that has taken its name meanwhile."""
    stem = os.fsdecode(os.fsencode(held.stem)[:MAX_STEM_BYTES])
    other_names = (f"{stem} (restored {number}){held.suffix[:20]}" for number in itertools.count(1))
    for name in itertools.chain([held.name], other_names):
        target = folder / name
        try:
            os.link(held, target, follow_symlinks=False)
        except OSError:
            if not os.path.lexists(target):
                held.rename(target)  # A folder, or a disk that has no links, such as exFAT.
            elif not os.path.samestat(held.lstat(), target.lstat()):
                continue
        break
    return target
