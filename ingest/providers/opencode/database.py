"""Reads sessions out of the 1.x and 2.x tables. No other table is read, because some hold credentials."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

from conversations.provider import Part, Rows, Session, SourceError, WholeFile, as_str, loads, read_database, tables_of
from ingest.providers.opencode.parser import ATTACHMENTS, V1, V2

# For each generation, the table that holds each kind of record.
TABLES = {
    V1: {"session": "session", "message": "message", "part": "part"},
    V2: {"session": "session_v2", "message": "session_message", "part": "session_part"},
}
LATER_TABLES = {"session_part"}  # The first 2.x versions lack these.
JSON_COLUMNS = {"data", "revert"}


def is_ours(path: Path) -> bool:
    try:
        with read_database(path) as connection:
            return _has_known_tables(tables_of(connection))
    except SourceError:
        return False


def sessions(root: Path, path: Path) -> Iterator[Session]:
    with read_database(path) as connection:
        present = tables_of(connection)
        if not _has_known_tables(present):
            raise SourceError("it has neither the session tables of OpenCode 1.x nor those of 2.x")
        stamps: dict[str, list[object]] = defaultdict(list)
        parts: dict[str, list[Part]] = defaultdict(list)
        parents: dict[str, str] = {}
        for generation, all_tables in TABLES.items():
            tables = {kind: table for kind, table in all_tables.items() if table in present}
            held: dict[str, None] = {}
            for kind, table in tables.items():
                for session_id, parent, *stamp in _summaries(connection, kind, table):
                    held[session_id] = None
                    stamps[session_id].append((table, *stamp))
                    parents[session_id] = as_str(parent) or parents.get(session_id, "")
            for session_id in held:
                parts[session_id].append(Rows(generation, root, path, partial(_rows, connection, tables, session_id)))
        for session_id, digest in _attachments(connection):
            if session_id in parts:
                name = ATTACHMENTS + digest
                parts[session_id].append(WholeFile(name, root, root / name, opener=partial(_blob, connection, digest)))
                stamps[session_id].append(digest)
        for session_id, session_parts in parts.items():
            yield Session(
                str(session_id), session_parts, parent=parents[session_id] or None, stamp=repr(stamps[session_id])
            )


def _has_known_tables(present: set[str]) -> bool:
    return any(present >= set(tables.values()) - LATER_TABLES for tables in TABLES.values())


def _owner(kind: str) -> str:
    return "id" if kind == "session" else "session_id"


def _columns(connection: sqlite3.Connection, table: str) -> set[str]:
    return {column["name"] for column in connection.execute(f"PRAGMA table_info({table})")}


def _attachments(connection: sqlite3.Connection) -> list[tuple[str, str]]:
    """The session and the hash of each picture or file that 2.x has moved out of a message."""
    has_blobs = _columns(connection, "blob") >= {"hash", "data"}
    if not (has_blobs and _columns(connection, "blob_ref") >= {"session_id", "hash"}):
        return []
    rows = connection.execute("SELECT DISTINCT session_id, hash FROM blob_ref JOIN blob USING (hash) ORDER BY hash")
    return [(session_id, digest) for session_id, digest in rows if as_str(digest).isalnum()]  # It names a file.


def _blob(connection: sqlite3.Connection, digest: str) -> BytesIO:
    (data,) = connection.execute("SELECT CAST(data AS BLOB) FROM blob WHERE hash = ?", [digest]).fetchone()
    return BytesIO(data or b"")


def _summaries(connection: sqlite3.Connection, kind: str, table: str) -> sqlite3.Cursor:
    """Each session's id, parent and stamp. The count shows an undo, and the sum a change to any row."""
    columns = _columns(connection, table)
    parent = "parent_id" if kind == "session" and "parent_id" in columns else "NULL"
    stamp = ["count(*)", "sum(time_updated)" if "time_updated" in columns else "random()"]
    stamp += sorted(columns & {"title", "revert"})  # These can change while the session's time stands still.
    return connection.execute(f"SELECT {_owner(kind)}, {parent}, {', '.join(stamp)} FROM {table} GROUP BY 1")


def _rows(connection: sqlite3.Connection, tables: dict[str, str], session_id: str) -> Iterator[tuple[str, Any]]:
    for kind, table in tables.items():
        key_columns = ["message_id", "ordinal"] if table == "session_part" else ["id"]
        query = f"SELECT * FROM {table} WHERE {_owner(kind)} = ? ORDER BY {', '.join(key_columns)}"
        for row in connection.execute(query, [session_id]):
            key = "/".join(str(row[column]) for column in key_columns)
            yield f"{kind}/{key}", {column: _value(column, value) for column, value in dict(row).items()}


def _value(column: str, value: object) -> object:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    # Parsed, so that a row that has streamed on is seen to finish the earlier one rather than to replace it.
    return (loads(value) or value) if column in JSON_COLUMNS and isinstance(value, str) else value
