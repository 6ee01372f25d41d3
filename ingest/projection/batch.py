"""The bulk write path. Rows wait here and go to SQLite together, which is several times as fast as the ORM.

Each flush is one short transaction, so the write-ahead log stays small, search sees a long import as it goes, and
several workers can take turns.
"""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import orjson
from django.db import connection, models, transaction

from conversations import provider as api
from conversations.index import fulltext, passages, tokenizing
from conversations.lib import home
from conversations.models import Anchor, Event, Log, Passage, Spend, Stamp, Thread, Title, Touch, Usage, Word, addresses
from ingest.projection import titles

MAX_WAITING_CHARACTERS = 2 << 20
MAX_WAITING_ROWS = 20_000
MAX_WAITING_SECONDS = 2.0
MAX_KNOWN_WORDS = 200_000
SPELLED_CHARACTERS = 250  # of a tool event: its start names the command or the error, and the rest is bulk

ON_CONFLICT: dict[type[models.Model], str] = {
    Usage: """ON CONFLICT (key, thread_id) DO UPDATE SET
        at = excluded.at, model = excluded.model, input_tokens = excluded.input_tokens,
        output_tokens = excluded.output_tokens, cache_read_tokens = excluded.cache_read_tokens,
        cache_write_tokens = excluded.cache_write_tokens
        WHERE excluded.output_tokens >= output_tokens""",
    Word: "ON CONFLICT DO NOTHING",
    Stamp: "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
    Title: """ON CONFLICT (key, log_id, rank) DO UPDATE SET
        position = excluded.position, text = excluded.text, is_pending = excluded.is_pending""",
}
# A reply's tokens belong to the fullest report of it, and among equals to the original rather than a replay.
RECOUNT = """
    UPDATE conversations_usage AS usage SET counted = NOT counted
    WHERE key IN (SELECT value FROM json_each(?)) AND counted != (id = (
        SELECT rival.id FROM conversations_usage AS rival JOIN conversations_thread AS thread ON thread.id = thread_id
        WHERE rival.key = usage.key ORDER BY rival.output_tokens DESC, rival.inherited, rival.at, thread.uid LIMIT 1
    ))"""
SETTLED_APART = {"id", "title", "is_named"}


def stored_time(time: datetime | None) -> str | None:
    """As Django stores it. `isoformat` takes four times as long."""
    return orjson.dumps(time.astimezone(UTC))[1:-7].decode().replace("T", " ") if time else None


def first_free_thread_key() -> int:
    return int(Thread.objects.aggregate(last=models.Max("pk", default=0))["last"]) + 1


class Batch:
    """New threads get the keys `first_key`, `first_key + step` and so on, so that workers need not ask for them."""

    def __init__(self, first_key: int, step: int = 1) -> None:
        self.thread_keys = itertools.count(first_key, step)
        # Saved by every flush until `close_log`, so that no row is ever stored without its log and its thread.
        self.open: list[Log | Thread] = []
        self.known_words: set[bytes] = set()
        self._clear()

    def _clear(self) -> None:
        self.closed: list[Log | Thread] = []
        self.rows: dict[type[models.Model], list[tuple[Any, ...]]] = defaultdict(list)
        self.passages: dict[str, list[fulltext.Row]] = defaultdict(list)
        self.replies: dict[tuple[int, int], api.Usage] = {}  # by thread and key
        self.spelled: list[str] = []
        self.failed_calls: list[int] = []
        self.untitled: set[int] = set()  # threads whose title must be worked out again
        self.characters = self.row_count = 0
        self.began = time.monotonic()

    def close_log(self) -> None:
        self.closed += self.open
        self.open = []

    def holds_log(self, name: str) -> bool:
        return any(isinstance(row, Log) and row.name == name for row in self.closed)

    def add(self, model: type[models.Model], *values: Any) -> None:
        """`values` follow the model's fields, less an automatic id."""
        self.rows[model].append(values)
        self.row_count += 1

    def add_usage(self, thread: int, key: int, usage: api.Usage) -> None:
        """A reply is reported again with each of its blocks, and only the fullest report need be written."""
        earlier = self.replies.get((thread, key))
        if earlier is None:
            self.replies[thread, key] = usage
            self.row_count += 1
        elif usage.output >= earlier.output:
            usage.inherited = earlier.inherited
            self.replies[thread, key] = usage

    def add_text(self, event: int, kind: str, text: str) -> int:
        """Returns the number of passages."""
        rows = fulltext.rows(event, kind, text)
        table = fulltext.table_of(kind)
        self.passages[table] += rows
        if table == fulltext.PROSE:
            self.spelled += [f"{passage} {parts}" for _, passage, parts in rows]
            for (address, _, _), (start, end) in zip(rows, passages.spans(text, kind), strict=True):
                if passages.is_worth_a_vector(kind, end - start):
                    self.add(Passage, address, api.fingerprint(text[start:end]))
        else:
            self.spelled.append(
                text[:SPELLED_CHARACTERS].rpartition(" ")[0] if len(text) > SPELLED_CHARACTERS else text
            )
        self.characters += len(text)
        return len(rows)

    def take_back_changes(self, event: int) -> None:
        """A failed call still named its files, but it changed none."""
        self.failed_calls.append(event)

    def has_stored(self, thread: int, key: int) -> bool:
        query = "SELECT 1 FROM conversations_event WHERE thread_id = %s AND key = %s"
        with connection.cursor() as cursor:
            return cursor.execute(query, [thread, key]).fetchone() is not None

    def is_full(self) -> bool:
        return self.characters > MAX_WAITING_CHARACTERS or self.row_count > MAX_WAITING_ROWS

    def flush_if_due(self) -> None:
        if self.is_full() or time.monotonic() - self.began > MAX_WAITING_SECONDS:
            self.flush()

    def flush(self) -> None:
        if not (self.open or self.closed or self.rows):
            return
        if len(self.known_words) > MAX_KNOWN_WORDS:
            self.known_words.clear()
        self.rows[Word] = [(word,) for word in tokenizing.vocabulary(" ".join(self.spelled), self.known_words)]
        self.rows[Usage] = [_usage_row(*place, usage) for place, usage in self.replies.items()]
        with home.index_lock(), transaction.atomic():
            for model in (Log, Thread):
                _upsert(model, [row for row in (*self.closed, *self.open) if isinstance(row, model)])
            for table, rows in self.rows.items():
                connection.connection.executemany(_insert(table), rows)
            for name, texts in self.passages.items():
                fulltext.add(name, texts)
            Touch.objects.filter(event__in=self.failed_calls).update(operation="run")
            _recount(row[1] for row in self.rows[Usage])
            offered = titles.keys_on_offer(key for _, key in self.rows[Anchor])
            titles.settle(self.untitled | {thread for thread, key in self.rows[Anchor] if key in offered})
        if self.is_full():
            # Left to itself, SQLite would wait for the disk inside a commit, with the other workers queueing behind it.
            connection.connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
        self._clear()

    def remove_rows_of(self, log: Log, threads: Iterable[Thread]) -> None:
        """Removes all that was projected from a log, and works out again what depended on it."""
        self.flush()
        with home.index_lock(), transaction.atomic():
            named = titles.threads_named_by(Title.objects.filter(log=log, is_own=False))
            Title.objects.filter(log=log).delete()
            for thread in threads:
                events = addresses.events_of(thread.pk)
                usage_keys = list(thread.usage.values_list("key", flat=True))
                for model in (Usage, Spend, Anchor):
                    model.objects.filter(thread=thread).delete()
                Touch.objects.filter(event__gte=events[0], event__lte=events[1]).delete()
                Event.objects.filter(pk__range=events).delete()
                fulltext.remove(*events)
                Thread.objects.filter(pk=thread.pk).delete()
                _recount(usage_keys)
            titles.settle(named)


def _usage_row(thread: int, key: int, usage: api.Usage) -> tuple[Any, ...]:
    tokens = usage.input, usage.output, usage.cache_read, usage.cache_write
    return thread, key, stored_time(usage.at), usage.model, *tokens, +usage.inherited, 1


def _recount(keys: Iterable[int]) -> None:
    connection.connection.execute(RECOUNT, [str(sorted(set(keys)))])


def _upsert(model: Any, rows: list[Any]) -> None:
    fields = [field.name for field in model._meta.concrete_fields if field.name not in SETTLED_APART]
    model.objects.bulk_create(rows, update_conflicts=True, unique_fields=["id"], update_fields=fields)


def _insert(model: type[models.Model]) -> str:
    columns = [f'"{field.column}"' for field in model._meta.concrete_fields if not field.auto_created]
    values = ", ".join("?" * len(columns))
    return f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES ({values}) {ON_CONFLICT.get(model, '')}"
