"""All of projection's SQL. These statements run for every event or thread, where the ORM is several times as slow."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson
from django.db import connection, models

from conversations.models import ADDED_EVENT_FIELDS, CHANGES, Call, Event, Stamp, Title, Usage, Word
from conversations.models.fields import unpack
from conversations.models.projects import Clue

Row = tuple[Any, ...]


class EventRow(NamedTuple):
    """An event as SQLite stores it. Flags are integers, which the driver binds several times as fast as booleans."""

    id: int
    thread_id: int
    number: int
    kind: str
    label: str
    at: str | None
    tool: str
    model: str
    failed: int
    opens_turn: int
    inherited: int
    standing: str
    marker: str | None
    key: int | None
    offset: int
    text: str | bytearray


class CallRow(NamedTuple):
    event_id: int
    result_id: int | None
    continues_id: int | None
    outcome: str
    duration_ms: int | None
    is_shell: int
    directory: str
    command: str | bytearray


class Ending(NamedTuple):
    """What a result says about a call."""

    call_id: int
    result_id: int | None  # None leaves the call the result that it has
    outcome: str
    duration_ms: int | None


class Rewind(NamedTuple):
    """The user has left a branch: from the first event with one of these numbers, up to the thread's latest."""

    thread_id: int
    first_number: int
    last_number: int
    last_event: int


class UsageRow(NamedTuple):
    thread_id: int
    key: int
    at: str | None
    model: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int
    inherited: int
    counted: int


class TitleRow(NamedTuple):
    log_id: int
    key: int
    rank: int
    position: int
    is_own: bool
    is_pending: bool
    text: str


# The rows of any other model follow its fields, less an automatic id.
COLUMNS: dict[type[models.Model], tuple[str, ...]] = {
    Event: EventRow._fields + ADDED_EVENT_FIELDS,
    Call: CallRow._fields,
    Usage: UsageRow._fields,
    Title: TitleRow._fields,
}
ON_CONFLICT: dict[type[models.Model], str] = {
    Usage: """ON CONFLICT (key, thread_id) DO UPDATE SET
        at = excluded.at, model = excluded.model, input_tokens = excluded.input_tokens,
        output_tokens = excluded.output_tokens, cache_read_tokens = excluded.cache_read_tokens,
        cache_write_tokens = excluded.cache_write_tokens, cache_write_1h_tokens = excluded.cache_write_1h_tokens
        WHERE excluded.output_tokens >= output_tokens""",
    Word: "ON CONFLICT DO NOTHING",
    Clue: "ON CONFLICT DO NOTHING",
    Stamp: "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
    Title: """ON CONFLICT (key, log_id, rank) DO UPDATE SET
        position = excluded.position, text = excluded.text, is_pending = excluded.is_pending""",
}
END_CALL = """
    UPDATE conversations_call SET result_id = coalesce(?2, result_id), outcome = ?3, duration_ms = ?4
    WHERE event_id = ?1"""
ABANDON = f"""
    UPDATE conversations_event SET standing = '{Event.Standing.ABANDONED.value}'
    WHERE standing = '' AND id <= ?4 AND id >= (
        SELECT min(+id) FROM conversations_event WHERE thread_id = ?1 AND number BETWEEN ?2 AND ?3
    )"""
TAKE_BACK = """
    UPDATE conversations_touch SET operation = 'run' WHERE event_id = ?
    AND operation IN (SELECT value FROM json_each(?)) AND name NOT IN (SELECT value FROM json_each(?))"""
RECOUNT = """
    UPDATE conversations_usage AS usage SET counted = NOT counted
    WHERE key IN (SELECT value FROM json_each(?)) AND counted != (id = (
        SELECT rival.id FROM conversations_usage AS rival JOIN conversations_thread AS thread ON thread.id = thread_id
        WHERE rival.key = usage.key ORDER BY rival.output_tokens DESC, rival.inherited, rival.at, thread.uid LIMIT 1
    ))"""


def stored_time(time: datetime | None) -> str | None:
    """Spells a time as Django stores it. `isoformat` takes four times as long."""
    if time is None:
        return None
    quoted = orjson.dumps(time.astimezone(UTC))
    return quoted[1 : -len('+00:00"')].decode().replace("T", " ")


def insert(model: type[models.Model], rows: Sequence[Row]) -> None:
    columns = COLUMNS.get(model) or [field.column for field in model._meta.concrete_fields if not field.auto_created]
    names = ", ".join(f'"{column}"' for column in columns)
    placeholders = ", ".join("?" for _ in columns)
    statement = f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({placeholders}) {ON_CONFLICT.get(model, '')}"
    connection.connection.executemany(statement, rows)


def set_titles(titles: Iterable[tuple[str, bool, int]]) -> None:
    """Takes each thread's `title`, `is_named` and primary key."""
    connection.connection.executemany("UPDATE conversations_thread SET title = ?, is_named = ? WHERE id = ?", titles)


def end_calls(endings: Iterable[Ending]) -> None:
    connection.connection.executemany(END_CALL, endings)


def abandon(rewinds: Iterable[Rewind]) -> None:
    connection.connection.executemany(ABANDON, rewinds)


def command_of(call: int) -> str:
    row = connection.connection.execute("SELECT command FROM conversations_call WHERE event_id = ?", [call]).fetchone()
    return unpack(row[0]) if row else ""


def take_back_changes(call: int, kept_names: set[str]) -> None:
    """Makes a call's changes mere mentions, except in the files with those names."""
    connection.connection.execute(
        TAKE_BACK, [call, orjson.dumps(list(CHANGES)).decode(), orjson.dumps(list(kept_names)).decode()]
    )


def recount_usage(keys: Iterable[int]) -> None:
    """Counts each reply once: in its fullest report, and among equals in the original rather than a replay."""
    connection.connection.execute(RECOUNT, [str(sorted(set(keys)))])


def has_event(thread: int, key: int) -> bool:
    query = "SELECT 1 FROM conversations_event WHERE thread_id = %s AND key = %s"
    with connection.cursor() as cursor:
        return cursor.execute(query, [thread, key]).fetchone() is not None


def checkpoint() -> None:
    """Left to itself, SQLite would wait for the disk inside a commit, with the other workers queueing behind it."""
    connection.connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
