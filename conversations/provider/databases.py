"""Reads a harness's live SQLite database in place."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from conversations.provider.sources import Bundle, SourceError


def database_bundle(root: Path, path: Path) -> Bundle:
    """With its write-ahead log, where the newest rows are."""
    return Bundle(root, [path, path.with_name(f"{path.name}-wal")])


def is_database(path: Path) -> bool:
    """Never call this for a database that the process has open: closing the file would drop SQLite's locks."""
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


@contextmanager
def read_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Read-only, and one consistent view. Rows are `sqlite3.Row`s, and text is never refused for its encoding."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=5)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.execute("BEGIN")
            yield connection
    except sqlite3.Error as error:
        raise SourceError(f"SQLite says: {error}") from error


def tables_of(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
