"""What waits in a nameless file, since a log or an upload may be larger than memory."""

import io
import os
import tempfile
from pathlib import Path
from typing import BinaryIO

from conversations.truth import disk, frames, sealing, stored
from conversations.truth.frames import Form, PackedFile


class Spool:
    """Holds lines by their numbers. An encrypted archive seals them, because even this file reaches the disk."""

    def __init__(self, folder: Path) -> None:
        self.cipher = sealing.cipher(folder) if stored.form_for(folder) is Form.SEALED else None
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.places: dict[int, tuple[int, int]] = {}  # each an offset and a size

    def close(self) -> None:
        self.file.close()

    def __len__(self) -> int:
        return len(self.places)

    def __contains__(self, number: int) -> bool:
        return number in self.places

    def __getitem__(self, number: int) -> bytes:
        offset, size = self.places[number]
        self.file.seek(offset)
        data = self.file.read(size)
        return self.cipher.unseal(data) if self.cipher else data

    def __setitem__(self, number: int, line: bytes) -> None:
        data = self.cipher.seal(line) if self.cipher else line
        self.places[number] = self.file.seek(0, os.SEEK_END), len(data)
        self.file.write(data)

    def __delitem__(self, number: int) -> None:
        del self.places[number]


class SealedSpool:
    """Bytes that are written once and then read, in an encrypted archive's `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cipher = sealing.cipher(folder)
        self.file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self.size = 0
        disk.write_all(self.file.fileno(), Form.SEALED.value)

    def write(self, data: bytes) -> None:
        if data:
            frame = frames.encode(data, self.size, stored.QUICK_LEVEL, self.cipher)
            with disk.writing(self.folder):
                disk.write_all(self.file.fileno(), frame)
            self.size += len(data)

    def reader(self) -> BinaryIO:
        """Closing it removes the file."""
        return io.BufferedReader(PackedFile(self.file, self.folder, Form.SEALED))

    def close(self) -> None:
        self.file.close()
