"""Where the frames of an encrypted archive get their key."""

from pathlib import Path
from typing import Protocol

from conversations.lib.errors import ArchiveError


class LockedError(ArchiveError):
    """The key is missing or wrong. Whoever catches `ArchiveError` as a sign of damage must let this through."""


class Cipher(Protocol):
    def seal(self, data: bytes) -> bytes: ...

    def unseal(self, data: bytes) -> bytes:
        """Raises `ValueError` if this key does not decrypt the data."""


def cipher(path: Path) -> Cipher:
    """Gives the key of the archive or generation that `path` is in, or raises `LockedError`."""
    raise LockedError(f"{path} is encrypted, and there is no key for it. Nothing was changed.")
