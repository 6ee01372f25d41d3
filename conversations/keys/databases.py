"""Opens an archive's SQLite files. In an encrypted archive they are SQLCipher's, under a key derived from its own."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

from conversations.keys import vault
from conversations.keys.age import Key

PURPOSE = "threadark database"


def connect(path: Path, *, may_create: bool = False, **options: Any) -> sqlite3.Connection:
    return connect_with(path, key_for(path), may_create=may_create, **options)


def connect_with(path: Path, key: Key | None, *, may_create: bool = False, **options: Any) -> sqlite3.Connection:
    address = f"file:{quote(bytes(path))}?mode={'rwc' if may_create else 'rw'}"
    connection: sqlite3.Connection = sqlite3.connect(address, uri=True, **options)
    _apply_key(connection, key)
    return connection


def factory(path: Path, kind: type[sqlite3.Connection] = sqlite3.Connection) -> Callable[..., sqlite3.Connection]:
    """For a library that calls `sqlite3.connect` itself, and passes a `factory` on."""

    def connection(*arguments: Any, **options: Any) -> sqlite3.Connection:
        key = key_for(path)
        opened = kind(*arguments, **options)
        _apply_key(opened, key)
        return opened

    return connection


def _apply_key(connection: sqlite3.Connection, key: Key | None) -> None:
    """Must come before the connection's first read."""
    if key is None:
        return
    connection.execute(f'PRAGMA key = "{raw_key(key)}"')
    connection.execute("PRAGMA cipher_log_level = NONE")  # It would print its own account of a damaged page.
    connection.execute("PRAGMA temp_store = MEMORY")  # SQLCipher leaves temporary files plain.


def raw_key(key: Key | None) -> str:
    """In this form SQLCipher takes it as it is, and spends no time stretching it. An empty one means no encryption."""
    return f"x'{key.derive(PURPOSE).hex()}'" if key else ""


def key_for(path: Path) -> Key | None:
    """While an archive is being converted, a file may still be in the other form."""
    wanted = vault.sealing_key(path)
    if vault.is_converting(path) and path.exists() and not opens_with(path, wanted):
        return None if wanted else vault.key_of(path)
    return wanted


def opens_with(path: Path, key: Key | None) -> bool:
    # SQLite has to be asked: to open and close the file in any other way would drop this process's locks on it.
    with closing(connect_with(path, key, timeout=30)) as connection:
        try:
            connection.execute("PRAGMA user_version")
        except sqlite3.OperationalError:
            raise  # A lock or the disk, which says nothing of the form.
        except sqlite3.DatabaseError:
            return False
    return True
