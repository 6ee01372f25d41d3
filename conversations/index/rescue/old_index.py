"""Reads an index of any schema, however damaged, for whatever it can still give.

It uses no model, since those describe only the current schema. A column that is absent takes a default. When a schema
renames a table or a column that is read here, read both names: the earlier index is what an upgrade finds.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
import zstandard

from conversations.index.rescue.holdings import Holdings
from conversations.keys import databases, vault
from conversations.models import ADDED_EVENT_FIELDS
from conversations.models.fields import unpack
from conversations.truth.lines import Fields
from conversations.truth.salvage import SalvagedEvent

Row = dict[str, Any]

# A garbled value can be of any type, and SQLite's own message may quote bytes that are not UTF-8.
UNREADABLE = (sqlite3.Error, zstandard.ZstdError, ValueError, TypeError, LookupError, MemoryError)
# These pass, and the index must not be given up for them.
PASSING_FAULTS = ("is locked", "unable to open", "disk is full", "readonly")


@contextmanager
def opened(file: Path) -> Iterator["OldIndex"]:
    with closing(OldIndex(file)) as index:
        yield index


def _connect(file: Path) -> sqlite3.Connection:
    connection = databases.connect(file, timeout=30)
    connection.text_factory = lambda data: data.decode(errors="replace")
    # SQLite then passes over the tables whose definitions are garbled, and reads a file that is cut short.
    connection.execute("PRAGMA writable_schema = ON")
    return connection


class OldIndex:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.connection = _connect(file)

    def close(self) -> None:
        self.connection.close()

    def line_counts(self) -> dict[str, int]:
        """Returns how many lines of each log were projected."""
        counts = {}
        for row in self._rows("SELECT name, layout FROM conversations_log"):
            with suppress(*UNREADABLE):
                counts[str(row["name"])] = int(orjson.loads(row["layout"])["plain"]["lines"])
        return counts

    def holdings(self, name: str) -> Holdings:
        holdings = Holdings()
        for row in self._rows("SELECT layout FROM conversations_log WHERE name = ?", name):
            with suppress(*UNREADABLE):
                holdings = _outline(orjson.loads(row["layout"]))
        uid = Path(name).stem
        threads = {row.get("id"): row for row in self._rows("SELECT * FROM conversations_thread WHERE uid = ?", uid)}
        for thread in list(threads.values()):
            for row in self._rows("SELECT * FROM conversations_thread WHERE log_id = ?", thread.get("log_id")):
                threads[row.get("id")] = row
        for thread in threads.values():
            holdings.events += self._events(thread, is_inline=thread.get("uid") != uid)
        return holdings

    def _events(self, thread: Row, *, is_inline: bool) -> Iterator[SalvagedEvent]:
        # Each is asked for by itself, so that a damaged page costs only the events on it.
        for key in self._event_keys(thread):
            for row in self._rows("SELECT * FROM conversations_event WHERE id = ?", key):
                try:
                    event = _event(row, self.connection)
                except UNREADABLE:
                    continue
                touches = self._rows("SELECT path, operation FROM conversations_touch WHERE event_id = ?", key)
                event.agent = str(thread.get("session_id")) if is_inline else None
                event.cwd = str(thread.get("project") or "")
                event.touches = [[str(touch["path"]), str(touch["operation"])] for touch in touches]
                yield event

    def _event_keys(self, thread: Row) -> list[int]:
        query = "SELECT id FROM conversations_event {} WHERE thread_id = ?"
        keys = {row["id"] for row in self._rows(query.format(""), thread.get("id"))}
        if len(keys) != thread.get("event_count"):
            keys |= {row["id"] for row in self._rows(query.format("NOT INDEXED"), thread.get("id"))}
        return sorted(keys)

    def _rows(self, query: str, *parameters: object) -> list[Row]:
        """Returns the rows that come before any damage."""
        rows = []
        try:
            cursor = self.connection.execute(query, parameters)
            columns = [column[0] for column in cursor.description]
            for values in cursor:
                rows.append(dict(zip(columns, values, strict=True)))
        except UNREADABLE as error:
            if any(sign in str(error) for sign in PASSING_FAULTS):
                raise
            if vault.is_encrypted(self.file):  # After one damaged page, SQLCipher refuses every other.
                self.connection.close()
                self.connection = _connect(self.file)
        return rows


def _outline(summary: Fields) -> Holdings:
    structure = [summary["plain"]["header"], *(part["fields"] for part in summary["parts"])]
    return Holdings(
        structure={int(fields["n"]): fields for fields in structure if fields},
        slot_counts={int(part["fields"]["n"]): int(part["slots"]) for part in summary["parts"]},
        line_count=int(summary["plain"]["lines"]),
        modified=list(summary["plain"]["modified"]),
    )


def _event(row: Row, database: sqlite3.Connection) -> SalvagedEvent:
    return SalvagedEvent(
        number=int(row["number"]),
        text=unpack(row["text"], database),
        at=f"{row['at']}+00:00".replace(" ", "T") if row.get("at") else None,
        kind=str(row.get("kind") or ""),
        label=str(row.get("label") or ""),
        tool=str(row.get("tool") or ""),
        model=str(row.get("model") or ""),
        failed=bool(row.get("failed")),
        inherited=bool(row.get("inherited")),
        abandoned=row.get("standing") == "abandoned",
        others={name: row[name] for name in ADDED_EVENT_FIELDS if isinstance(row.get(name), str | int | float)},
    )
