"""The remotes that this archive syncs with, and who it is on each. These files hold no conversation's text."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from conversations.lib import clock, home, state_files
from conversations.lib.errors import ArchiveError
from conversations.truth import disk
from ops.health import checks
from ops.sync import stores

FILE = "remote.json"


@dataclass
class KnownKey:
    name: str  # of its object
    wrapped: str  # that object in base64, which only the passphrase opens, to put back if the remote loses it
    recipient: str  # by which the system keyring knows it


@dataclass
class RememberedRemote:
    address: str
    machine: str  # this archive's id on the remote
    synced_at: str = ""  # when a sync last ended with no failure
    failures: list[str] = field(default_factory=list)  # of the last sync that ended
    keys: dict[str, KnownKey] = field(default_factory=dict)  # by id
    lists: dict[str, str] = field(default_factory=dict)  # the last that was read or written, by machine
    next_list: str = ""  # Set from before the first upload until what it replaces has been deleted.

    def __post_init__(self) -> None:
        if self.synced_at:
            clock.parse(self.synced_at)  # A garbled time makes the whole record a damaged one.

    @property
    def folder(self) -> Path:
        return _folder_of(self.address)

    def save(self) -> None:
        if _read(self.folder / FILE) != self:
            state_files.write(self.folder / FILE, self)


def remotes(archive: Path | None = None) -> list[RememberedRemote]:
    found = filter(None, map(_read, (archive or home.folder()).glob(f"state/sync/*/{FILE}")))
    return sorted(found, key=lambda remote: remote.address)


def has_any() -> bool:
    """It reads nothing, so a damaged record counts."""
    return any((home.state() / "sync").glob(f"*/{FILE}"))


def address_of(typed: str) -> str:
    """A remembered address that is typed exactly, as a remedy prints it, takes nothing from the shell's variables."""
    return typed if (_folder_of(typed) / FILE).exists() else stores.canonical(typed)


def find(address: str) -> RememberedRemote | None:
    return _read(_folder_of(address) / FILE)


@contextmanager
def recording_failure(address: str) -> Iterator[None]:
    """Notes for `status` that a remembered remote was away or full. The caller holds the sync lock."""
    try:
        yield
    except stores.RemoteError as error:
        with suppress(ArchiveError):  # The first failure is the one to report.
            if remote := find(address):
                remote.failures = [str(error)]
                remote.save()
        raise


def remove(address: str) -> None:
    """Stops syncing with a remote, and changes nothing on it."""
    with home.exclusive("sync.lock", on_wait=lambda: None), disk.writing(_folder_of(address)):
        (_folder_of(address) / FILE).unlink(missing_ok=True)
        shutil.rmtree(_folder_of(address), ignore_errors=True)
        checks.discard(address)


def _folder_of(address: str) -> Path:
    return home.state() / "sync" / hashlib.sha256(address.encode(errors="surrogateescape")).hexdigest()[:16]


def _read(path: Path) -> RememberedRemote | None:
    remedy = f"Run {state_files.removal(path)}, then `threadark sync REMOTE` with that remote's address."
    return state_files.read(path, RememberedRemote, remedy=remedy)
