"""The archive's folder, and the lock that lets one process capture at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from conversations.errors import ArchiveError
from conversations.truth import disk
from conversations.truth.store import Truth


class BusyError(ArchiveError):
    """Another process holds the capture lock."""


def folder() -> Path:
    return Path(settings.ARCHIVE_HOME)


def truth() -> Truth:
    return Truth(folder() / "truth")


def state() -> Path:
    return folder() / "state"


def create() -> None:
    is_new = not truth().manifest.exists()
    truth().create()
    with disk.writing(folder()):
        if is_new:
            folder().chmod(0o700)
        disk.make_folder(state())


@contextmanager
def capture_lock(on_wait: Callable[[], None] | None) -> Iterator[None]:
    """Creates the archive if need be. A held lock is waited for after a call of `on_wait`; without one it is an error."""
    from filelock import FileLock, Timeout  # Slow to import, and readers never lock.

    create()
    lock = FileLock(state() / "capture.lock")
    with disk.writing(state()):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if on_wait is None:
                raise BusyError("Another process is writing to the archive. Try again when it has finished.") from None
            on_wait()
            lock.acquire()
    try:
        yield
    finally:
        lock.release()
