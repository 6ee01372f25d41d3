"""Tells the user when the index cannot be used, and what to do about it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from traceback import clear_frames, walk_tb

import zstandard
from django.apps import apps
from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError, connection, models

from conversations.index import file, fulltext
from conversations.keys import databases
from conversations.lib.errors import ArchiveError, WriteError
from conversations.models import dictionaries, fields

DISK_FAULTS = ("disk is full", "disk I/O", "readonly", "unable to open")
SIGNS_OF_DAMAGE = ("not a database", "malformed", "corrupt", "no such", "has no column", "unsupported file", "decode")
# What reading a garbled value can raise, far from the query that fetched it.
SUSPECT_ERRORS = (DatabaseError, sqlite3.Error, ValueError, TypeError, LookupError, AttributeError, ObjectDoesNotExist)


class NoIndexError(ArchiveError):
    """There is an archive, but no index that this version can use."""


@contextmanager
def translate_errors() -> Iterator[None]:
    """Turns SQLite's complaints about the file or the disk into errors that name a remedy."""
    try:
        yield
    except zstandard.ZstdError as error:
        if not _came_from_index(error):
            raise
        raise _damaged(error, str(error)) from error
    except SUSPECT_ERRORS as error:
        message = str(error)
        is_from_sqlite = isinstance(error, DatabaseError | sqlite3.Error)
        if is_from_sqlite and any(sign in message for sign in DISK_FAULTS):
            raise WriteError(
                f"Cannot use {file.path()}: {message}. Everything archived so far is safe. "
                "Free some space or mend the permissions, then run the command again."
            ) from error
        if is_from_sqlite and any(sign in message for sign in SIGNS_OF_DAMAGE):
            raise _damaged(error, message) from error
        if isinstance(error, UnicodeDecodeError) and _came_from_index(error):
            raise _damaged(error, "it holds text that is not UTF-8") from error
        # Anything else is a fault of the program, unless the file is found to be damaged.
        if "locked" not in message and (found := damage()):
            raise _damaged(error, found) from error
        raise


def damage() -> str | None:
    """Reads the whole index, and says what is wrong with its structure."""
    if not file.path().exists():
        return None
    try:
        with closing(databases.connect(file.path())) as database:
            if database.execute("PRAGMA user_version").fetchone()[0] != file.SCHEMA_VERSION:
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
    readers = ("django.db", fields.__name__, dictionaries.__name__, fulltext.__name__)
    return any(module.startswith(readers) for module in modules)


def _damaged(error: Exception, cause: str) -> NoIndexError:
    clear_frames(error.__traceback__)  # A query that was being read must end before its connection does.
    connection.close()
    return NoIndexError(f"The index is damaged: {file.path()} ({cause}). Run `threadark reindex` to rebuild it.")
