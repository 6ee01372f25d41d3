"""Lines that wait in a nameless file, since a log may be larger than memory."""

import os
import tempfile
from pathlib import Path

from conversations.truth import sealing, stored
from conversations.truth.frames import Form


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
