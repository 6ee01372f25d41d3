"""The index file: creating it, replacing it, and telling the user when it cannot be used."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.db import DatabaseError, connection, transaction

from conversations import fulltext, home, scoping, spending
from conversations.errors import ArchiveError, WriteError
from conversations.truth import disk

# Raise it with any change to the models, the full-text tables, or what projection puts in them.
SCHEMA_VERSION = 4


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
    if not path().exists() or _version() != SCHEMA_VERSION:
        _start(path())


@contextmanager
def rebuilding() -> Iterator[None]:
    """Directs all writes to a new index, which then replaces the old one. The old file is never opened."""
    with throwaway() as draft:
        yield
        _point_at(path())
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
    """One consistent view of the index, for one request and its grant. Yields False if there is no archive yet."""
    home.truth().check_version()
    _drop_stale_connection()
    with explained():
        if not path().exists() or (version := _version()) == 0:
            if any(home.truth().logs()):
                raise NoIndexError("The index is missing. Run `threadark reindex` to rebuild it from the truth log.")
            yield False
            return
        if version != SCHEMA_VERSION:
            raise NoIndexError(
                "The index was made by another version of Threadark. Run `threadark ingest` to renew it."
            )
        if not connection.in_atomic_block:
            scoping.apply()
        with transaction.atomic():
            yield True


@contextmanager
def explained() -> Iterator[None]:
    """Turns SQLite's complaints about the file or the disk into errors that name a remedy."""
    try:
        yield
    except (DatabaseError, sqlite3.DatabaseError) as error:
        message = str(error)
        if "disk is full" in message or "disk I/O" in message or "readonly" in message or "unable to open" in message:
            raise WriteError(
                f"Cannot use {path()}: {message}. Everything archived so far is safe. "
                "Free some space or mend the permissions, then run the command again."
            ) from error
        if any(
            sign in message for sign in ("not a database", "malformed", "corrupt", "no such table", "unsupported file")
        ):
            connection.close()
            raise NoIndexError(
                f"The index is damaged ({message}). Nothing is lost: run `threadark reindex` to rebuild it."
            ) from error
        raise


def _version() -> int:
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
        spending.create()
        editor.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
