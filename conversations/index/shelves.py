"""Stores in the index what readers have worked out from it, so that the next process need not. `keeping` uses it.

Each value is sealed with a hash of its bytes, its version and the code. So one that is outdated or damaged is simply
not found, and nothing depends on a value's being written.
"""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import zstandard
from django.db import DatabaseError, connection, transaction
from xxhash import xxh3_64_digest

from conversations import access, masking
from conversations.index import file
from conversations.lib import code_stamp, home
from conversations.lib.errors import ArchiveError

TABLE = "shelved"
MIN_INDEX_BYTES = 8 << 20  # From a smaller index, everything is quickly worked out again.
# Any write costs the next `ingest` its shortcut, so a reader writes only after this much work on one value.
WORTH_WRITING_SECONDS = 0.05

# Taken now, since a server goes on running the code that it has loaded after that is replaced on disk.
_CODE = code_stamp.current()
_CREATE = f"CREATE TABLE IF NOT EXISTS {TABLE} (place INTEGER PRIMARY KEY, seal BLOB, value BLOB)"
_SELECT = f"""
    SELECT place, CAST(seal AS BLOB), CAST(value AS BLOB) FROM {TABLE}
    WHERE place IN (SELECT value FROM json_each(?))"""


@dataclass
class _View:
    unwritten: dict[int, tuple[int, object]] = field(default_factory=dict)  # a version and a value, by place
    longest_work: float = 0  # in seconds of CPU


_view: ContextVar[_View | None] = ContextVar("view", default=None)
_is_for_others = ContextVar("is_for_others", default=False)


def fetch(versions: Mapping[int, int], shape: Any) -> dict[int, Any]:
    """Returns, by place, the values that were stored with these versions. `shape` is their type."""
    if not _sees_what_the_owner_does():
        return {}
    try:
        rows = connection.connection.execute(_SELECT, [json.dumps(list(versions))]).fetchall()
    except sqlite3.OperationalError:  # The table is made by the first write.
        return {}
    except sqlite3.DatabaseError:
        connection.has_damaged_shelves = True  # type: ignore[attr-defined]
        return {}
    sound = {
        place: packed
        for place, seal, packed in rows
        if place in versions and packed and seal == _seal(place, versions[place], packed)
    }
    return _unpacked(sound, shape) if sound else {}


def put(place: int, version: int, value: object) -> None:
    """The value is written when the view ends, if at all, and must not be altered meanwhile."""
    if (view := _view.get()) and _sees_what_the_owner_does():
        view.unwritten[place] = version, value


@contextmanager
def working() -> Iterator[None]:
    """Surrounds the work on some values, to learn whether they are worth writing."""
    start = time.thread_time()
    yield
    if view := _view.get():
        view.longest_work = max(view.longest_work, time.thread_time() - start)


@contextmanager
def snapshot() -> Iterator[None]:
    """A reader's transaction. SQLite refuses to commit one that has met a damaged page, even if it only read."""
    connection.has_damaged_shelves = False  # type: ignore[attr-defined]
    with transaction.atomic():
        yield
        if connection.has_damaged_shelves:  # type: ignore[attr-defined]
            transaction.set_rollback(True)


@contextmanager
def writing_afterwards() -> Iterator[None]:
    """Surrounds a view of the index."""
    view = _View()
    token = _view.set(view)
    try:
        yield
    finally:
        _view.reset(token)
    is_worth_it = _is_for_others.get() or view.longest_work >= WORTH_WRITING_SECONDS
    # The holder of the capture lock has better things to do, and may be reading a draft.
    if view.unwritten and is_worth_it and not home.holds_capture_lock():
        # The index is busy, read-only or on a full disk; or some text is not Unicode. The reader has its answer.
        with suppress(ArchiveError, OSError, DatabaseError, sqlite3.Error, UnicodeEncodeError):
            if are_in_use():
                _write(_packed(view.unwritten))


def drop_unwritten() -> None:
    """For a view that moves forward: it may arrive in an index from which their text has been forgotten."""
    if view := _view.get():
        view.unwritten.clear()


@contextmanager
def filling_for_others() -> Iterator[None]:
    """For a background worker: each view writes however little is new, and waits for its turn to do so."""
    token = _is_for_others.set(True)
    try:
        yield
    finally:
        _is_for_others.reset(token)


def are_in_use() -> bool:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with connection.cursor() as cursor:
        return bool(cursor.execute(query).fetchone()[0] >= MIN_INDEX_BYTES)


def _sees_what_the_owner_does() -> bool:
    """A token that is limited to projects neither reads nor writes here, and nor does `--reveal`."""
    return not access.current().projects and not masking.is_revealing()


def _seal(place: int, version: int, packed: bytes) -> bytes:
    return xxh3_64_digest(repr([_CODE, place, version]).encode() + packed)


def _unpacked(values: dict[int, bytes], shape: Any) -> dict[int, Any]:
    import msgspec  # Most commands find nothing stored.

    decompressor = zstandard.ZstdDecompressor()
    decoder = msgspec.json.Decoder(shape)
    return {place: decoder.decode(decompressor.decompress(packed)) for place, packed in values.items()}


def _packed(values: dict[int, tuple[int, object]]) -> list[tuple[int, bytearray, bytearray]]:
    import msgspec

    compressor = zstandard.ZstdCompressor()
    rows = []
    for place, (version, value) in sorted(values.items()):
        packed = compressor.compress(msgspec.json.encode(value))
        rows.append((place, bytearray(_seal(place, version, packed)), bytearray(packed)))
    return rows


def _write(rows: list[tuple[int, bytearray, bytearray]]) -> None:
    with home.index_lock() if _is_for_others.get() else home.exclusive("index.lock", on_wait=None):
        if file.is_replaced():
            return  # by a `forget`, say, and the values may hold what was forgotten
        database = connection.connection
        (usual_wait,) = database.execute("PRAGMA busy_timeout").fetchone()
        database.execute("PRAGMA busy_timeout = 0")
        try:
            database.execute("BEGIN IMMEDIATE")
            with database:
                database.execute(_CREATE)
                database.executemany(f"REPLACE INTO {TABLE} VALUES (?, ?, ?)", rows)
        finally:
            database.execute(f"PRAGMA busy_timeout = {usual_wait}")
