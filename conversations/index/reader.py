"""Opens the index for a request: level with the journal, and within the grant's scope."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from typing import TypeVar

from django.db import connection
from django.dispatch import receiver

from conversations import journal
from conversations.index import file, projecting, scoping, shelves
from conversations.index.errors import NoIndexError, translate_errors
from conversations.index.renewal import renew_if_released
from conversations.lib import home

Answer = TypeVar("Answer")
BRIEF_WAIT_SECONDS = 0.2


@contextmanager
def reading() -> Iterator[bool]:
    """Gives one consistent view of the index, for one request and its grant. Yields False if there is no archive yet.

    The view holds all that the journal does. It moves forward only when this thread writes to the journal.
    """
    with translate_errors():
        if connection.in_atomic_block:
            yield True
            return
        if not _make_readable():
            yield False
            return
        with shelves.writing_afterwards(), ExitStack() as view:
            view.enter_context(shelves.snapshot())
            connection.open_view = view  # type: ignore[attr-defined]
            try:
                yield True
            finally:
                connection.open_view = None  # type: ignore[attr-defined]


@contextmanager
def reading_at_once() -> Iterator[bool]:
    """Gives a view as `reading` does, but stores nothing, and fails rather than rebuild the index or wait."""
    connection.view_answers = {}  # type: ignore[attr-defined]
    home.truth().check_version()
    file.drop_stale_connection()
    if not file.path().exists():
        yield False
        return
    with _hardly_waiting():
        if file.version() != file.SCHEMA_VERSION:
            raise NoIndexError("The index is empty or another version's. Run `threadark ingest` to renew it.")
        if projecting.is_behind():
            # While an ingest has the lock, the view may lack the journal's latest entries.
            with suppress(home.BusyError), home.exclusive("index.lock", on_wait=None):
                projecting.catch_up()
        scoping.apply()
        with shelves.snapshot():
            yield True


@contextmanager
def _hardly_waiting() -> Iterator[None]:
    """No signal ends SQLite's wait for a lock. A connection is told how long to wait when it opens."""
    options = connection.settings_dict["OPTIONS"]
    usual_seconds = options["timeout"]
    connection.close()
    options["timeout"] = BRIEF_WAIT_SECONDS
    try:
        yield
    finally:
        options["timeout"] = usual_seconds
        connection.close()


def once_per_view(read: Callable[[], Answer]) -> Callable[[], Answer]:
    """Keeps a function's answer until this thread next opens a view of the index, or its view moves forward."""

    def answers() -> dict[object, Answer]:
        return getattr(connection, "view_answers", {})

    @wraps(read)
    def kept_answer() -> Answer:
        if read in (kept := answers()):
            return kept[read]
        answer = read()
        # It may have opened a view itself. That must not drop the other answers, or two would drop each other for ever.
        answers().update(kept | {read: answer})
        return answer

    return kept_answer


@receiver(journal.moved_on)
def _move_view_forward(**_: object) -> None:
    """Lets a writer of the journal see what others wrote before its turn, and then read back what it wrote."""
    if view := getattr(connection, "open_view", None):
        view.close()
        shelves.drop_unwritten()
        _make_readable()
        view.enter_context(shelves.snapshot())


def _make_readable() -> bool:
    """Brings the index level with the journal, and applies the grant's scope. Returns False if there is no archive."""
    connection.view_answers = {}  # type: ignore[attr-defined]
    home.truth().check_version()
    file.drop_stale_connection()
    if (version := file.version()) != file.SCHEMA_VERSION:
        renew_if_released()
        if not file.version():
            _start_for_journal()
        version = file.version()
    if not version:
        return False
    if version != file.SCHEMA_VERSION:
        raise NoIndexError("The index was made by another version of Threadark. Run `threadark ingest` to renew it.")
    if projecting.is_behind():
        with _turn_to_write():
            projecting.catch_up()
    scoping.apply()
    return True


def _start_for_journal() -> None:
    """Starts an index for an archive that has only a journal. One that has threads needs a reindex."""
    if any(home.truth().logs()):
        raise NoIndexError(f"The index is missing or empty: {file.path()}. Run `threadark reindex` to rebuild it.")
    if not journal.files(home.truth()):
        return
    with _turn_to_write():
        # Another process may just have made the tables. Even damaged ones may hold the last copy of something.
        if not (file.path().exists() and connection.introspection.table_names()):
            file.start(file.path())
            file.drop_stale_connection()


@contextmanager
def _turn_to_write() -> Iterator[None]:
    """Waits for at most a few of an ingest's short transactions. No other file takes the index's place meanwhile."""
    home.create()
    with home.index_lock():
        file.drop_stale_connection()
        yield
