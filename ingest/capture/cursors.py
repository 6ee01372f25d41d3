"""Saved places in source files, so that a file that has only grown is read from where capture stopped."""

import os
from dataclasses import dataclass
from typing import BinaryIO
from zlib import crc32

from ingest.capture.records import EDGE_BYTES, LineReader


def stamp(status: os.stat_result) -> list[int]:
    # The change time catches an edit in place whose author put the modification time back.
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


@dataclass
class FileCursor:
    """Where capture stopped in one source file."""

    origin: str
    stamp: list[int]  # taken before reading, so that a write during the read counts as a change
    offset: int | None = None  # None if the file cannot be read from the middle
    open_bytes: int = 0  # the length of a last line that had no line end
    head: int = 0  # a checksum of the file's first bytes
    tail: int = 0  # a checksum of the bytes just before `offset`

    def stop_at(self, reader: LineReader) -> None:
        self.offset = reader.file.tell()
        self.open_bytes = reader.open_bytes
        self.head = crc32(reader.head)
        self.tail = crc32(reader.tail)

    def resume(self, file: BinaryIO) -> tuple[bytes, bytes] | None:
        """If the file has only grown, seeks to its first unfinished line and returns the two edges up to there."""
        status = os.fstat(file.fileno())
        if self.offset is None or status.st_ino != self.stamp[0] or status.st_size <= self.offset:
            return None
        if tuple(map(crc32, _edges(file, self.offset))) != (self.head, self.tail):
            return None
        return _edges(file, self.offset - self.open_bytes)


Cursors = dict[str, FileCursor]  # by the part's name


def _edges(file: BinaryIO, end: int) -> tuple[bytes, bytes]:
    length = min(end, EDGE_BYTES)
    file.seek(0)
    head = file.read(length)
    file.seek(end - length)
    return head, file.read(length)
