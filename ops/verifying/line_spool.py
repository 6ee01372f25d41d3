"""The lines of a log that is being put together again. They wait in a file, since a log may be larger than memory."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from conversations.truth import lines
from conversations.truth.layout import Layout


class LineSpool:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.offsets: dict[int, int] = {}
        self.total = 0  # how many lines the log must have

    def __contains__(self, number: int) -> bool:
        return number in self.offsets

    def __getitem__(self, number: int) -> bytes:
        self.file.seek(self.offsets[number])
        return self.file.readline()

    def __setitem__(self, number: int, line: bytes) -> None:
        self.offsets[number] = self.file.seek(0, os.SEEK_END)
        self.file.write(line)

    def __iter__(self) -> Iterator[bytes]:
        return (self[number] for number in range(1, self.total + 1) if number in self)

    def missing(self) -> list[int]:
        return [number for number in range(1, self.total + 1) if number not in self]

    def layout(self) -> Layout:
        """Its places have line numbers where a log's have offsets."""
        layout = Layout()
        for line in self:
            fields = lines.decode_fields(line)
            layout.size = fields["n"]
            layout.apply(fields, 0)
        return layout
