"""The archive's folder, and the lock that lets one process capture at a time."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from django.conf import settings

from conversations.lib.errors import ArchiveError
from conversations.truth import disk
from conversations.truth.store import Truth

_holds_capture_lock = ContextVar("holds_capture_lock", default=False)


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
    """Creates the archive if need be."""
    create()
    with exclusive("capture.lock", on_wait):
        token = _holds_capture_lock.set(True)
        try:
            yield
        finally:
            _holds_capture_lock.reset(token)


def holds_capture_lock() -> bool:
    return _holds_capture_lock.get()


@contextmanager
def exclusive(name: str, on_wait: Callable[[], None] | None) -> Iterator[None]:
    """If the lock is held, calls `on_wait` and waits; without `on_wait`, fails."""
    with _lock_file(name) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if on_wait is None:
                raise BusyError("Another process is writing to the archive. Try again when it has finished.") from None
            on_wait()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def index_lock() -> Iterator[None]:
    """Lets an ingest's workers take turns at the index. SQLite's own way of waiting is to sleep and try again."""
    with _lock_file("index.lock") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _lock_file(name: str) -> BinaryIO:
    # An flock belongs to the open file, so forked workers hold it too, and it goes when the last of them does.
    with disk.writing(state()):
        return (state() / name).open("ab")
