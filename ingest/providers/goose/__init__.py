"""Goose: its database of sessions, and the JSONL files that came before it."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from conversations.provider import (
    Bundle,
    LineFile,
    Machine,
    Provider,
    Resumable,
    Rows,
    Session,
    SourceError,
    as_str,
    database_bundle,
    is_database,
    moment,
    peek,
    read_database,
)
from ingest.providers.goose.parser import ROWS, TRANSCRIPT, GooseParser

DATABASE = "sessions.db"
# The other columns are left out, because an extension's settings and a recipe's values may hold credentials.
SESSION_COLUMNS = (
    "id",
    "name",
    "description",
    "session_type",
    "parent_session_id",
    "working_dir",
    "created_at",
    "provider_name",
    "model_config_json",
    "accumulated_input_tokens",
    "accumulated_output_tokens",
    "accumulated_cache_read_tokens",
    "accumulated_cache_write_tokens",
)


class Goose(Provider):
    name = "goose"
    parser = GooseParser
    expected = ("sessions/*.db", "sessions/*.jsonl")

    def stores(self, machine: Machine) -> list[Path]:
        stores = [machine.folder("XDG_DATA_HOME", ".local/share") / "goose"]
        if machine.env.get("GOOSE_PATH_ROOT"):
            stores.insert(0, machine.folder("GOOSE_PATH_ROOT", "") / "data")
        return stores

    def scan(self, store: Path) -> Iterator[Bundle]:
        yield from (Bundle(store, [file]) for file in sorted(store.glob("sessions/*.jsonl")) if not file.is_symlink())
        if (database := store / "sessions" / DATABASE).is_file():
            yield database_bundle(store, database)

    def claim(self, path: Path) -> Bundle | None:
        root = path.parents[1] if path.parent.name == "sessions" else path.parent
        if is_database(path):
            return database_bundle(root, path) if _is_ours(path) else None
        is_transcript = any(line.keys() >= {"description", "message_count"} for line in islice(peek(path), 1))
        return Bundle(root, [path]) if path.suffix == ".jsonl" and is_transcript else None

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        file = bundle.files[0]
        if file.suffix == ".jsonl":
            yield Session(file.stem, [LineFile(TRANSCRIPT, bundle.root, file)])
        else:
            yield from _database_sessions(bundle.root, file)

    def resume(self, thread: Resumable) -> str:
        return thread.command("goose", "session", "--resume", "--session-id", thread.session_id)

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("timestamp") or data.get("created"))


def _is_ours(path: Path) -> bool:
    try:
        with read_database(path) as connection:
            return _has_known_tables(connection)
    except SourceError:
        return False


def _has_known_tables(connection: sqlite3.Connection) -> bool:
    return "working_dir" in _columns(connection, "sessions") and "content_json" in _columns(connection, "messages")


def _columns(connection: sqlite3.Connection, table: str) -> set[str]:
    return {column["name"] for column in connection.execute(f"PRAGMA table_info({table})")}


def _database_sessions(root: Path, path: Path) -> Iterator[Session]:
    with read_database(path) as connection:
        if not _has_known_tables(connection):
            raise SourceError("it lacks the `sessions` and `messages` tables that Goose is known to have")
        stamps = defaultdict(list)
        summary = "SELECT session_id, count(*), max(id), sum(length(content_json)) FROM messages GROUP BY 1"
        for session_id, *stamp in connection.execute(summary):
            stamps[session_id] = stamp
        for row in connection.execute("SELECT * FROM sessions").fetchall():
            session = {column: value for column, value in dict(row).items() if column in SESSION_COLUMNS}
            if session["id"] not in stamps:
                continue  # Goose opens a session before anything is said.
            # An id is a date and a count, so another machine, or a session after a deleted one, can have it too.
            name = f"{ROWS}/{session.get('created_at', '')}"
            part = Rows(name, root, path, partial(_rows, connection, session))
            parent = as_str(session.get("parent_session_id")) or None
            stamp = [session, dict(row).get("updated_at"), *stamps[session["id"]]]
            yield Session(str(session["id"]), [part], parent=parent, stamp=repr(stamp))


def _rows(connection: sqlite3.Connection, session: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """A message's key is its place, because a compaction writes all of them again under new row ids."""
    yield "session", session
    tables = ["messages", "usage_ledger"] if _columns(connection, "usage_ledger") else ["messages"]
    for table in tables:
        rows = connection.execute(f"SELECT * FROM {table} WHERE session_id = ? ORDER BY id", [session["id"]])
        yield from ((f"{table}/{place}", dict(row)) for place, row in enumerate(rows))
