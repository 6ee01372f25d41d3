"""Reads one machine's files on a remote as a truth folder. They are decrypted in memory, a piece at a time."""

import hashlib
import io
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

from conversations.lib import home
from conversations.lib.errors import ArchiveError
from conversations.truth.reader import BLOCK_BYTES, LogReader
from conversations.truth.store import Truth
from ops.sync.catalog import Catalog, RemoteFile
from ops.sync.objects import Objects, Piece

PIECES_IN_MEMORY = 4


@dataclass(frozen=True)
class RemoteTruth(Truth):
    """Its folder is only a name for messages."""

    catalog: Catalog
    objects: Objects
    # By log, which of its pieces this archive's own copy has at the same place. Those are not downloaded.
    held_here: dict[str, set[Piece]]

    @classmethod
    def of(cls, catalog: Catalog, objects: Objects) -> "RemoteTruth":
        return cls(Path(f"remote:{catalog.machine}/truth"), catalog, objects, {})

    def open_log(self, name: str) -> BinaryIO:
        if name not in self.catalog.files:
            raise FileNotFoundError(name)

        def read(piece: Piece, offset: int) -> bytes:
            if piece in self.held_here.get(name, ()):
                with LogReader(home.truth(), name) as log:
                    if data := bytes_in(log, piece, offset):
                        return data
            return self.objects.read(piece)

        return io.BufferedReader(_PieceFile(self.catalog.files[name], read), BLOCK_BYTES)

    def leave_out_unreadable(self, names: set[str]) -> None:
        """Those of the named files that have a bad object then read as absent, instead of failing half way."""
        for name in names & self.catalog.files.keys():
            pieces = self.catalog.files[name].pieces
            self.objects.check(pieces)
            if any(piece.name in self.objects.bad for piece in pieces):
                del self.catalog.files[name]

    def read_blob(self, digest: str) -> Iterator[bytes]:
        name = self.blob_path(digest).relative_to(self.folder).as_posix()
        found = hashlib.sha256()
        for piece in self.catalog.files.get(name, RemoteFile()).pieces:
            data = self.objects.read(piece)
            found.update(data)
            yield data
        if found.hexdigest() != digest:
            raise ArchiveError(f"{self.catalog} has not sent the blob {digest}. Run `threadark verify --repair` there.")


def with_offsets(file: RemoteFile) -> Iterator[tuple[Piece, int]]:
    return zip(file.pieces, accumulate((piece.size for piece in file.pieces), initial=0), strict=False)


def bytes_in(log: LogReader, piece: Piece, offset: int) -> bytes | None:
    """Returns the piece's bytes, if the log has committed the same at that place."""
    if offset + piece.size > log.committed:
        return None
    log.file.seek(offset)
    data = log.file.read(piece.size)
    return data if piece.matches(data) else None


class _PieceFile(io.RawIOBase):
    def __init__(self, file: RemoteFile, read: Callable[[Piece, int], bytes]) -> None:
        self.pieces = file.pieces
        self.starts = [offset for _, offset in with_offsets(file)]
        self.size = file.size
        self.position = 0
        self.read_piece = lru_cache(PIECES_IN_MEMORY)(read)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self.position, io.SEEK_END: self.size}[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        if self.position >= self.size:
            return 0
        index = bisect_right(self.starts, self.position) - 1
        start = self.starts[index]
        data = memoryview(self.read_piece(self.pieces[index], start))[self.position - start :][: len(buffer)]
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
