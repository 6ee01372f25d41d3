"""The bulk write path. Rows wait here and go to SQLite together, which is several times as fast as the ORM."""

import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Any

import orjson
from django.db import connection, models, transaction

from conversations import addresses, fulltext
from conversations.models import Anchor, Event, Stamp, Thread, Title, Touch, Usage
from ingest.projection import titles

MAX_WAITING_CHARACTERS = 4 << 20
MAX_WAITING_ROWS = 20_000
MAX_SECONDS = 1.0  # between commits, so that search sees a long import as it goes

ON_CONFLICT: dict[type[models.Model], str] = {
    Usage: """ON CONFLICT (key, thread_id) DO UPDATE SET
        at = excluded.at, model = excluded.model, input_tokens = excluded.input_tokens,
        output_tokens = excluded.output_tokens, cache_read_tokens = excluded.cache_read_tokens,
        cache_write_tokens = excluded.cache_write_tokens
        WHERE excluded.output_tokens >= output_tokens""",
    Stamp: "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
    Title: "ON CONFLICT (key, log_id, rank) DO UPDATE SET position = excluded.position, text = excluded.text",
}
# A reply's tokens belong to the fullest report of it, and among equals to the original rather than a replay.
RECOUNT = """
    UPDATE conversations_usage AS usage SET counted = NOT counted
    WHERE key IN (SELECT value FROM json_each(?)) AND counted != (id = (
        SELECT rival.id FROM conversations_usage AS rival JOIN conversations_thread AS thread ON thread.id = thread_id
        WHERE rival.key = usage.key ORDER BY rival.output_tokens DESC, rival.inherited, rival.at, thread.uid LIMIT 1
    ))"""


def stored_time(time: datetime | None) -> str | None:
    """As Django stores it."""
    return time and time.astimezone(UTC).isoformat(" ")[:-6]


class Batch:
    """An open transaction, renewed whenever enough has been written, so that the write-ahead log stays small."""

    def __init__(self) -> None:
        self.rows: dict[type[models.Model], list[tuple[Any, ...]]] = defaultdict(list)
        self.passages: dict[str, list[fulltext.Row]] = defaultdict(list)
        self.failed_calls: list[int] = []
        self.usage_keys: set[int] = set()
        self.title_keys: set[int] = set()
        self.untitled: set[int] = set()  # threads whose title must be worked out again
        self.characters = self.row_count = 0
        self.began = 0.0
        self.transaction = ExitStack()

    def __enter__(self) -> "Batch":
        connection.ensure_connection()
        connection.connection.execute("PRAGMA cache_size = -32000")
        self._begin()
        return self

    def __exit__(self, *error: Any) -> None:
        if error[0] is None:
            self._commit()
        else:
            self.transaction.__exit__(*error)

    def _begin(self) -> None:
        self.transaction.enter_context(transaction.atomic())
        self.began = time.monotonic()

    def _commit(self) -> None:
        with self.transaction:
            self.flush()
            titles.settle(self.untitled | titles.threads_named_by(self.title_keys))
        self.untitled, self.title_keys = set(), set()
        self.characters = self.row_count = 0

    def is_full(self) -> bool:
        return self.characters > MAX_WAITING_CHARACTERS or self.row_count > MAX_WAITING_ROWS

    def commit_if_due(self) -> None:
        if self.is_full() or time.monotonic() - self.began > MAX_SECONDS:
            self._commit()
            self._begin()

    def add(self, model: type[models.Model], *values: Any) -> None:
        """`values` follow the model's fields, less an automatic id."""
        self.rows[model].append(values)
        self.row_count += 1

    def add_text(self, event: int, kind: str, text: str) -> int:
        """Returns the number of passages."""
        rows = fulltext.rows(event, kind, text)
        self.passages[fulltext.table_of(kind)] += rows
        self.characters += len(text)
        return len(rows)

    def holds(self, thread: int, key: int) -> bool:
        """Whether an event with this key has been flushed."""
        query = "SELECT 1 FROM conversations_event WHERE thread_id = ? AND key = ?"
        return connection.connection.execute(query, [thread, key]).fetchone() is not None

    def take_back_changes(self, event: int) -> None:
        """A failed call still named its files, but it changed none."""
        self.failed_calls.append(event)

    def flush(self) -> None:
        self.usage_keys.update(row[1] for row in self.rows.get(Usage, ()))
        self.title_keys.update(row[1] for row in self.rows.get(Title, ()))
        self.title_keys.update(titles.keys_on_offer(row[1] for row in self.rows.get(Anchor, ())))
        for model, rows in self.rows.items():
            connection.connection.executemany(_insert(model), rows)
        for table, passages in self.passages.items():
            fulltext.add(table, passages)
        if self.usage_keys:
            connection.connection.execute(RECOUNT, [orjson.dumps(sorted(self.usage_keys)).decode()])
        if self.failed_calls:
            Touch.objects.filter(event__in=self.failed_calls).update(operation="run")
        self.failed_calls.clear()
        self.rows.clear()
        self.passages.clear()
        self.usage_keys.clear()

    def remove_rows_of(self, log: int, threads: Iterable[Thread]) -> None:
        """Removes all that was projected from a log, and has what depended on it worked out again."""
        self.flush()
        self.title_keys.update(Title.objects.filter(log=log).values_list("key", flat=True))
        Title.objects.filter(log=log).delete()
        for thread in threads:
            events = addresses.events_of(thread.pk)
            self.usage_keys.update(thread.usage.values_list("key", flat=True))
            for model in (Usage, Anchor):
                model.objects.filter(thread=thread).delete()
            Touch.objects.filter(event__gte=events[0], event__lte=events[1]).delete()
            Event.objects.filter(pk__range=events).delete()
            fulltext.remove(*events)


def _insert(model: type[models.Model]) -> str:
    columns = [f'"{field.column}"' for field in model._meta.concrete_fields if not field.auto_created]
    values = ", ".join("?" * len(columns))
    return f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES ({values}) {ON_CONFLICT.get(model, '')}"
