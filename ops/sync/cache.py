"""Copies of a few of a remote's objects, still encrypted. Each is checked when it is read, so none is synced."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from conversations.truth import disk

SPARE_BYTES = 16 << 20
SPARE_SECONDS = 7 * 86_400


@dataclass(frozen=True)
class Cache:
    folder: Path | None  # None keeps nothing.

    def holds(self, name: str) -> bool:
        return bool(self.folder and (self.folder / _file_name(name)).exists())

    def get(self, name: str) -> bytes | None:
        try:
            return (self.folder / _file_name(name)).read_bytes() if self.folder else None
        except FileNotFoundError:
            return None

    def put(self, name: str, sealed: bytes) -> None:
        if self.folder:
            with disk.writing(self.folder):
                disk.make_folder(self.folder)
                (self.folder / _file_name(name)).write_bytes(sealed)

    def drop(self, names: Iterable[str]) -> None:
        for name in names:
            if self.folder and self.holds(name):
                (self.folder / _file_name(name)).unlink()

    def trim(self, needed: Iterable[str], useful: Iterable[str]) -> None:
        """Keeps all that is needed, and the most recent of what is useful."""
        needed_files = set(map(_file_name, needed))
        useful_files = set(map(_file_name, useful))
        files = {path: path.stat() for path in self.folder.glob("*")} if self.folder else {}
        room = SPARE_BYTES
        for path, status in sorted(files.items(), key=lambda file: -file[1].st_mtime):
            if path.name in needed_files:
                continue
            is_recent = time.time() - status.st_mtime < SPARE_SECONDS
            if path.name in useful_files and is_recent and status.st_size <= room:
                room -= status.st_size
            else:
                path.unlink()


def _file_name(name: str) -> str:
    return name.replace("/", ".")
