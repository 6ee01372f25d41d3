"""The index file: creating it, replacing it, and telling the user when it cannot be used."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from traceback import walk_tb
from urllib.parse import quote

import zstandard
from django.apps import apps
from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError, connection, models, transaction
from django.dispatch import receiver

from conversations import journal
from conversations.index import fulltext, projecting, scoping, totals
from conversations.index.rescue.saving import rescue_all
from conversations.lib import home
from conversations.lib.errors import ArchiveError, WriteError
from conversations.models import ADDED_EVENT_FIELDS, fields
from conversations.truth import disk

# Raise it with any change to the models, the full-text tables, or what projection puts in them.
# rescue/old_index.py must go on reading every schema that was released.
# A field that is added to events raises it by itself.
SCHEMA_VERSION = 5 + len(ADDED_EVENT_FIELDS)

DISK_FAULTS = ("disk is full", "disk I/O", "readonly", "unable to open")
SIGNS_OF_DAMAGE = ("not a database", "malformed", "corrupt", "no such", "has no column", "unsupported file", "decode")
# What reading a garbled value can raise, far from the query that fetched it.
SUSPECT_ERRORS = (DatabaseError, sqlite3.Error, ValueError, TypeError, LookupError, AttributeError, ObjectDoesNotExist)


class NoIndexError(ArchiveError):
    """There is an archive, but no index that this version can use."""


def path() -> Path:
    return home.folder() / "index.db"


def identity() -> object:
    """Of the file that this thread has open. It changes when `reindex` replaces the file."""
    return getattr(connection, "index_identity", None)


def prepare() -> None:
    """Makes the index ready for a writer, who holds the capture lock. One of another schema is started afresh."""
    _drop_stale_connection()
    if _version() != SCHEMA_VERSION:
        rescue_all(home.truth(), path())
        with home.index_lock():
            _start(path())


@contextmanager
def rebuilding() -> Iterator[None]:
    """Directs all writes to a new index, which then replaces the old one. The caller holds the capture lock."""
    rescue_all(home.truth(), path())
    with throwaway() as draft:
        yield
        _project_journal()
        _point_at(path())
        with home.index_lock():
            _remove(path())
            draft.replace(path())


@contextmanager
def throwaway() -> Iterator[Path]:
    """Directs all reads and writes to a new index, and removes it afterwards. The caller holds the capture lock."""
    draft = path().with_name("index.new.db")
    try:
        _start(draft)
        yield draft
    finally:
        _point_at(path())
        _remove(draft)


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
        with ExitStack() as view:
            view.enter_context(transaction.atomic())
            connection.open_view = view  # type: ignore[attr-defined]
            try:
                yield True
            finally:
                connection.open_view = None  # type: ignore[attr-defined]


@receiver(journal.moved_on)
def _move_view_forward(**_: object) -> None:
    """Lets a writer of the journal see what others wrote before its turn, and then read back what it wrote."""
    if view := getattr(connection, "open_view", None):
        view.close()
        _make_readable()
        view.enter_context(transaction.atomic())


def _make_readable() -> bool:
    """Brings the index level with the journal, and applies the grant's scope. Returns False if there is no archive."""
    home.truth().check_version()
    _drop_stale_connection()
    if not _version():
        _start_for_journal()
    version = _version()
    if not version:
        return False
    if version != SCHEMA_VERSION:
        raise NoIndexError("The index was made by another version of Threadark. Run `threadark ingest` to renew it.")
    if projecting.is_behind():
        with _turn_to_write():
            _project_journal()
    scoping.apply()
    return True


def _start_for_journal() -> None:
    """Starts an index for an archive that has only a journal. One that has threads needs a reindex."""
    if any(home.truth().logs()):
        raise NoIndexError(f"The index is missing or empty: {path()}. Run `threadark reindex` to rebuild it.")
    if not journal.files(home.truth()):
        return
    with _turn_to_write():
        # Another process may just have made the tables. Even damaged ones may hold the last copy of something.
        if not (path().exists() and connection.introspection.table_names()):
            _start(path())
            _drop_stale_connection()


@contextmanager
def _turn_to_write() -> Iterator[None]:
    """Waits for at most a few of an ingest's short transactions. No other file takes the index's place meanwhile."""
    home.create()
    with home.index_lock():
        _drop_stale_connection()
        yield


def _project_journal() -> None:
    connection.ensure_connection()
    scoping.lift()
    projecting.catch_up()


@contextmanager
def translate_errors() -> Iterator[None]:
    """Turns SQLite's complaints about the file or the disk into errors that name a remedy."""
    try:
        yield
    except zstandard.ZstdError as error:
        if not _came_from_index(error):
            raise
        raise _damaged(str(error)) from error
    except SUSPECT_ERRORS as error:
        message = str(error)
        is_from_sqlite = isinstance(error, DatabaseError | sqlite3.Error)
        if is_from_sqlite and any(sign in message for sign in DISK_FAULTS):
            raise WriteError(
                f"Cannot use {path()}: {message}. Everything archived so far is safe. "
                "Free some space or mend the permissions, then run the command again."
            ) from error
        if is_from_sqlite and any(sign in message for sign in SIGNS_OF_DAMAGE):
            raise _damaged(message) from error
        if isinstance(error, UnicodeDecodeError) and _came_from_index(error):
            raise _damaged("it holds text that is not UTF-8") from error
        # Anything else is a fault of the program, unless the file is found to be damaged.
        if "locked" not in message and (found := damage()):
            raise _damaged(found) from error
        raise


def damage() -> str | None:
    """Reads the whole index, and says what is wrong with its structure."""
    if not path().exists():
        return None
    try:
        with closing(sqlite3.connect(f"file:{quote(str(path()))}?mode=rw", uri=True)) as database:
            if database.execute("PRAGMA user_version").fetchone()[0] != SCHEMA_VERSION:
                return None
            if (verdict := database.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                return " ".join(verdict.split())
            for model in apps.get_app_config("conversations").get_models():
                if _has_garbled_values(database, model):
                    return f"{model._meta.db_table} holds a garbled value"
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        return str(error)
    return None


def _has_garbled_values(database: sqlite3.Connection, model: type[models.Model]) -> bool:
    tests = ["0"]
    for field in model._meta.concrete_fields:
        column = f"[{field.column}]"
        if isinstance(field, models.JSONField):
            tests.append(f"NOT json_valid(coalesce({column}, 'null'))")
        elif isinstance(field, models.DateTimeField):
            tests.append(f"({column} IS NOT NULL AND julianday({column}) IS NULL)")
    query = f"SELECT 1 FROM {model._meta.db_table} WHERE {' OR '.join(tests)} LIMIT 1"
    return database.execute(query).fetchone() is not None


def _came_from_index(error: Exception) -> bool:
    """Sources and uploads are decoded and decompressed too, and their faults are not the index's."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__))
    return any(module.startswith(("django.db", fields.__name__, fulltext.__name__)) for module in modules)


def _damaged(cause: str) -> NoIndexError:
    connection.close()
    return NoIndexError(f"The index is damaged: {path()} ({cause}). Run `threadark reindex` to rebuild it.")


def _version() -> int:
    """Returns the index's schema, or 0 if it has none."""
    if not path().exists():
        return 0
    with connection.cursor() as cursor:
        return int(cursor.execute("PRAGMA user_version").fetchone()[0])


def _drop_stale_connection() -> None:
    """A long-lived process must notice when `reindex` has put another file in the index's place."""
    on_disk = (path(), path().stat().st_ino) if path().exists() else None
    if identity() != on_disk:
        _point_at(path())
        connection.index_identity = on_disk  # type: ignore[attr-defined]


def _point_at(file: Path) -> None:
    connection.close()
    connection.settings_dict["NAME"] = str(file)


def _remove(file: Path) -> None:
    # The main file goes first: SQLite then leaves the names of the other two alone when an old reader closes.
    for suffix in ("", "-wal", "-shm"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)


def _start(file: Path) -> None:
    _point_at(file)
    with disk.writing(file):
        _remove(file)
        file.touch(mode=0o600)
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA page_size = 16384")
        cursor.execute("PRAGMA journal_mode = WAL")
    with connection.schema_editor() as editor:
        for model in apps.get_app_config("conversations").get_models():
            editor.create_model(model)
        fulltext.create()
        totals.create()
        editor.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
