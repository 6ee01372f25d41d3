"""Keeps the server and every other writer out of the archive while its files are replaced."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from conversations import journal
from conversations.lib import home
from conversations.lib.errors import ArchiveError
from conversations.truth import disk
from ops.serving import address
from ops.setup import managers, setup_state


def has_service() -> bool:
    return any(path.exists() for path in setup_state.load().paths("service"))


def refuse_server_run_by_hand() -> None:
    if address.is_running() and not _running_service():
        raise ArchiveError(
            "This archive is being served, and the server has its files open. Nothing was changed. "
            "Stop `threadark serve`, and run the command again."
        )


def _running_service() -> managers.ServiceManager | None:
    manager = managers.find() if has_service() else None
    return manager if manager and manager.is_running() else None


def _pause_marker() -> Path:
    return home.state() / "service-paused"


@contextmanager
def service_paused() -> Iterator[None]:
    if manager := _running_service():
        disk.write_atomically(_pause_marker(), b"")
        manager.stop()
    try:
        yield
    finally:
        resume_service()


def resume_service() -> None:
    """Starts the service if this run stopped it, or an earlier one that was killed."""
    if not _pause_marker().exists():
        return
    if has_service() and (manager := managers.find()):
        manager.start()
    _pause_marker().unlink()


@contextmanager
def writers_kept_out(on_wait: Callable[[], None]) -> Iterator[None]:
    """The locks are taken in the order in which other commands nest them."""
    with ExitStack() as locks:
        locks.enter_context(home.exclusive(address.LOCK, on_wait=None))
        locks.enter_context(home.exclusive("sync.lock", on_wait))
        locks.enter_context(home.exclusive("embed.lock", on_wait))
        locks.enter_context(backups_kept_still(on_wait))
        locks.enter_context(journal.locked())
        locks.enter_context(home.index_lock())
        yield


@contextmanager
def backups_kept_still(on_wait: Callable[[], None]) -> Iterator[None]:
    with home.capture_lock(on_wait), home.exclusive("backup.lock", on_wait):
        yield
