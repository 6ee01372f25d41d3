"""Writes that survive a power cut."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from conversations.lib.errors import WriteError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Tells a failure of the archive's disk from a failure to read a source, which costs only that source."""
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror}. Everything archived so far is safe. "
            "Free some space or mend the permissions, then run the command again."
        ) from error


def sync(descriptor: int) -> None:
    # On macOS, fsync leaves the data in the drive's cache.
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError:
            pass  # Network and FAT volumes have only fsync.
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    if folder.is_dir():
        return
    make_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
    sync_folder(folder.parent)


def write_all(descriptor: int, data: bytes) -> None:
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[os.write(descriptor, remaining) :]


class Draft:
    """A file that appears under its name whole, or not at all."""

    def __init__(self, folder: Path) -> None:
        with writing(folder):
            make_folder(folder)
            self.descriptor, name = tempfile.mkstemp(dir=folder, prefix=".draft-")
        self.path = Path(name)

    def __enter__(self) -> "Draft":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)
        self.path.unlink(missing_ok=True)

    def write(self, data: bytes) -> None:
        with writing(self.path.parent):
            write_all(self.descriptor, data)

    def publish(self, target: Path) -> None:
        with writing(target):
            sync(self.descriptor)
            make_folder(target.parent)
            self.path.replace(target)
            sync_folder(target.parent)


def write_atomically(target: Path, data: bytes) -> None:
    with Draft(target.parent) as draft:
        draft.write(data)
        draft.publish(target)
