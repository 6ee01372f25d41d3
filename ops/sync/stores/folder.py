"""A remote that is a folder: on another disk, on a network share, or carried by Dropbox or Syncthing."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from conversations.lib.errors import WriteError
from conversations.truth import disk
from ops.sync.stores.base import RemoteError, Store, StoredObject, is_ours

MOUNT = "Mount its disk, or wait for the program that carries it, and sync again."
FREE_SPACE = "Free some space there, and sync again."
PERMIT = "Mend its permissions, and sync again."
REMEDIES = {
    errno.ENOSPC: FREE_SPACE,
    errno.EDQUOT: FREE_SPACE,
    errno.EACCES: PERMIT,
    errno.EPERM: PERMIT,
    errno.EROFS: "Mount its disk for writing, and sync again.",
    errno.ENOTDIR: "Name a folder, not a file.",
}


class FolderStore(Store):
    at_once = 4

    @property
    def root(self) -> Path:
        return Path(self.address)

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            yield
        except (OSError, WriteError) as error:
            cause = error if isinstance(error, OSError) else error.__cause__
            assert isinstance(cause, OSError)
            remedy = REMEDIES.get(cause.errno or 0, MOUNT)
            raise RemoteError(f"{self.address} cannot be {action}: {cause.strerror}.", remedy) from error

    def _open(self) -> None:
        if not self._is_in_use() and not self.root.parent.is_dir():
            raise RemoteError(f"There is no folder {self.root.parent}.", "Mount its disk, or create it.")

    def _close(self) -> None:
        """Nothing is held open."""

    def _is_in_use(self) -> bool:
        """Fails if it was once. An unmounted disk leaves an empty folder behind, or none."""
        with suppress(FileNotFoundError):
            if any(is_ours(path.name) for path in self.root.iterdir()):
                self.known = True
                return True
        if self.known:
            raise self._vanished(MOUNT)
        return False

    def _list(self, folder: str, prefix: str) -> list[StoredObject]:
        found = list(self._walk(folder))
        self._count()
        self._is_in_use()
        return found

    def _walk(self, folder: str) -> Iterator[StoredObject]:
        with suppress(FileNotFoundError), os.scandir(self.root / folder) as entries:
            for entry in entries:
                name = f"{folder}/{entry.name}".lstrip("/")
                if entry.is_dir(follow_symlinks=False) and is_ours(name):
                    yield from self._walk(name)
                elif entry.is_file():
                    with suppress(FileNotFoundError):  # Another machine has just deleted it.
                        self._note_if_abandoned(name, entry.stat().st_mtime)
                        yield StoredObject(name, entry.stat().st_size)

    def _get(self, name: str) -> bytes | None:
        path = self.root / name
        try:
            self._refuse_if_too_big(name, path.stat().st_size)
            return path.read_bytes()
        except FileNotFoundError:
            self._is_in_use()
            return None

    def _put(self, name: str, data: bytes) -> None:
        # The disk may have gone since the last object, and this one must not land in its mount point.
        self._open()
        disk.write_atomically(self.root / name, data)

    def _delete(self, name: str) -> None:
        path = self.root / name
        try:
            path.unlink()
        except FileNotFoundError:
            self._is_in_use()
        else:
            disk.sync_folder(path.parent)
