"""A remote's objects: compressed, then encrypted, and trusted only once they match what a list says of them."""

import hashlib
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import zstandard

from conversations.keys.age import Key, UnsealError
from conversations.lib.errors import ArchiveError
from ops.sync.cache import Cache
from ops.sync.stores import Store

PIECE_BYTES = 8 << 20
LEVEL = 7
PIECE = re.compile(r"([0-9a-f]{32}):(\d{1,8}):(\d{1,8}):([0-9a-f]{64})", re.ASCII)
MISSING = "is missing"
ALTERED = "is cut short or altered"


class BadObjectError(ArchiveError):
    def __init__(self, name: str, fault: str) -> None:
        self.name = name
        self.fault = fault
        super().__init__(f"The remote's {name} {fault}.")


@dataclass(frozen=True)
class Piece:
    """A run of one file's bytes, and the object that holds it."""

    name: str  # of the object, in the store
    stored_size: int
    size: int
    sha256: str

    @classmethod
    def parse(cls, machine: str, text: str) -> "Piece":
        found = PIECE.fullmatch(text)
        if not found or not 0 < int(found[3]) <= PIECE_BYTES:
            raise ValueError("It is not a piece.")
        return cls(folder_of(machine) + found[1], int(found[2]), int(found[3]), found[4])

    def __str__(self) -> str:
        return f"{self.name.rpartition('/')[2]}:{self.stored_size}:{self.size}:{self.sha256}"

    def matches(self, data: bytes) -> bool:
        return len(data) == self.size and hashlib.sha256(data).hexdigest() == self.sha256


def folder_of(machine: str) -> str:
    return f"objects/{machine}/"


class Objects:
    """Reads and makes the objects of one remote. It encrypts with the first key."""

    def __init__(self, store: Store, keys: list[Key], cache: Cache) -> None:
        self.store = store
        self.keys = keys
        self.cache = cache
        self.bad: dict[str, str] = {}  # what is wrong with each object that could not be read, by its name

    def seal(self, data: bytes) -> bytes:
        return self.keys[0].seal(zstandard.ZstdCompressor(LEVEL).compress(data))

    def unseal(self, sealed: bytes | None, limit: int) -> bytes | None:
        """Returns None for anything but an object of at most `limit` bytes. It never unpacks more than that."""
        for key in self.keys if sealed else ():
            with suppress(UnsealError, zstandard.ZstdError):
                data = zstandard.ZstdDecompressor().stream_reader(key.unseal(sealed or b"")).read(limit + 1)
                return data if len(data) <= limit else None
        return None

    def new_piece(self, machine: str, data: bytes) -> tuple[Piece, bytes]:
        """Returns a piece, and the object for the caller to store. Its random name overwrites nothing."""
        sealed = self.seal(data)
        name = folder_of(machine) + secrets.token_hex(16)
        return Piece(name, len(sealed), len(data), hashlib.sha256(data).hexdigest()), sealed

    def read(self, piece: Piece, *, keep: bool = False) -> bytes:
        """With `keep`, an object that had to be downloaded goes in the cache."""
        if data := self._contents(piece, self.cache.get(piece.name)):
            return data
        self.cache.drop([piece.name])
        if piece.name not in self.bad:
            sealed = self.store.get(piece.name)
            if data := self._checked(piece, sealed):
                if keep and sealed:
                    self.cache.put(piece.name, sealed)
                return data
        raise BadObjectError(piece.name, self.bad[piece.name])

    def download(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Fills the cache, several objects at a time. Yields each piece as it is done."""
        lacking = {piece.name: piece for piece in pieces if not self.cache.holds(piece.name)}
        for name, sealed in self.store.get_many(lacking):
            if self._checked(lacking[name], sealed) and sealed:
                self.cache.put(name, sealed)
            yield lacking[name]

    def check(self, pieces: Iterable[Piece]) -> None:
        """Reads them from the remote itself, and notes those that are bad."""
        by_name = {piece.name: piece for piece in pieces}
        for name, sealed in self.store.get_many(by_name):
            self._checked(by_name[name], sealed)

    def _checked(self, piece: Piece, sealed: bytes | None) -> bytes | None:
        data = self._contents(piece, sealed)
        if data is None:
            self.bad[piece.name] = MISSING if sealed is None else ALTERED
        return data

    def _contents(self, piece: Piece, sealed: bytes | None) -> bytes | None:
        data = self.unseal(sealed, piece.size)
        return data if data and piece.matches(data) else None
