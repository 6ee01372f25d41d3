"""Rows wait here, and go to SQLite together.

Each flush is one short transaction, so the write-ahead log stays small, search sees a long import as it goes, and
several workers can take turns. Only the flushes that replace a log's rows share a transaction.
"""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import models, transaction

from conversations import provider as api
from conversations.index import fulltext, passages, tokenizing
from conversations.lib import home
from conversations.models import Anchor, Call, Log, Passage, Repeat, Spend, Thread, Title, Touch, Usage, Word, addresses
from ingest.projection import bulk, failed_changes, titles

MAX_WAITING_CHARACTERS = 2 << 20
MAX_WAITING_ROWS = 20_000
MAX_WAITING_SECONDS = 2.0
MAX_KNOWN_WORDS = 200_000
VOCABULARY_CHARACTERS = 250  # of a tool event: its start names the command or the error, and the rest is bulk

# Saving a thread leaves these alone: `titles.settle` writes the last two.
NOT_UPDATED = {"id", "title", "is_named"}


def first_free_thread_key() -> int:
    return int(Thread.objects.aggregate(last=models.Max("pk", default=0))["last"]) + 1


@dataclass
class _Replacement:
    log: Log
    threads: list[Thread]
    held: ExitStack  # the index's lock and the transaction, once it has begun
    has_begun: bool = False


class Batch:
    """New threads get the keys `first_key`, `first_key + step` and so on, so that workers need not ask for them."""

    def __init__(self, first_key: int, step: int = 1) -> None:
        self.thread_keys = itertools.count(first_key, step)
        # Saved by every flush until `close_log`, so that no row is ever stored without its log and its thread.
        self.open: list[Log | Thread] = []
        self.known_words: set[bytes] = set()
        self.replacement: _Replacement | None = None
        self._clear()

    def _clear(self) -> None:
        self.closed: list[Log | Thread] = []
        self.rows: dict[type[models.Model], list[bulk.Row]] = defaultdict(list)
        self.texts: list[tuple[int, str, str]] = []  # each with its event and kind
        self.replies: dict[tuple[int, int], api.Usage] = {}  # by thread and key
        self.endings: list[bulk.Ending] = []
        self.failed_calls: dict[int, str] = {}  # the start of the output, by the call's event
        self.rewinds: list[bulk.Rewind] = []
        self.untitled: set[int] = set()  # threads whose title must be worked out again
        self.characters = 0
        self.row_count = 0
        self.began = time.monotonic()

    def close_log(self) -> None:
        self.closed += self.open
        self.open = []

    def holds_log(self, name: str) -> bool:
        return any(isinstance(row, Log) and row.name == name for row in self.closed)

    def add(self, model: type[models.Model], row: bulk.Row) -> None:
        self.rows[model].append(row)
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
        """Makes an event's text searchable, and returns the number of its passages."""
        self.texts.append((event, kind, text))
        self.characters += len(text)
        return len(passages.spans(text, kind))

    def add_ending(self, ending: bulk.Ending) -> None:
        self.endings.append(ending)
        self.row_count += 1

    def take_back_changes(self, event: int, output: str) -> None:
        self.failed_calls[event] = output[: failed_changes.MAX_OUTPUT_CHARACTERS]

    def is_full(self) -> bool:
        return self.characters > MAX_WAITING_CHARACTERS or self.row_count > MAX_WAITING_ROWS

    def flush_if_due(self) -> None:
        if self.is_full() or time.monotonic() - self.began > MAX_WAITING_SECONDS:
            self.flush()

    def flush(self) -> None:
        if not (self.open or self.closed or self.rows):
            return
        passages_by_table = self._prepare_texts()
        self.rows[Usage] = [_usage_row(thread, key, usage) for (thread, key), usage in self.replies.items()]
        with self.writing():
            for parent_model in (Log, Thread):
                _upsert(parent_model, [row for row in self.closed + self.open if isinstance(row, parent_model)])
            for model, rows in self.rows.items():
                bulk.insert(model, rows)
            for table, texts in passages_by_table.items():
                fulltext.add(table, texts)
            bulk.end_calls(self.endings)
            bulk.abandon(self.rewinds)
            for event, output in self.failed_calls.items():
                failed_changes.take_back(event, output)
            bulk.recount_usage(key for _, key in self.replies)
            offered = titles.keys_on_offer(key for _, key in self.rows[Anchor])
            newly_titled = {thread for thread, key in self.rows[Anchor] if key in offered}
            titles.settle(self.untitled | newly_titled)
        if self.is_full() and self.replacement is None:
            bulk.checkpoint()
        self._clear()

    def _prepare_texts(self) -> dict[str, list[fulltext.Row]]:
        """Returns the passages for each full-text table, and adds the rows for their vectors and their new words."""
        by_table: dict[str, list[fulltext.Row]] = defaultdict(list)
        vocabulary = []
        for event, kind, text in self.texts:
            rows = fulltext.rows(event, kind, text)
            table = fulltext.table_of(kind)
            by_table[table] += rows
            if table == fulltext.PROSE:
                vocabulary += [f"{passage} {parts}" for _, passage, parts in rows]
                for (address, _, _), (start, end) in zip(rows, passages.spans(text, kind), strict=True):
                    if passages.is_worth_a_vector(kind, end - start):
                        self.add(Passage, (address, api.fingerprint(text[start:end])))
            elif len(text) > VOCABULARY_CHARACTERS:
                whole_words = text[:VOCABULARY_CHARACTERS].rpartition(" ")[0]
                vocabulary.append(whole_words)
            else:
                vocabulary.append(text)
        if len(self.known_words) > MAX_KNOWN_WORDS:
            self.known_words.clear()
        self.rows[Word] = [(word,) for word in tokenizing.vocabulary(" ".join(vocabulary), self.known_words)]
        return by_table

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Gives a transaction on the index: a short one, or the one that lasts until a replacement has ended."""
        replacement = self.replacement
        if replacement is None:
            with home.index_lock(), transaction.atomic():
                yield
            return
        if not replacement.has_begun:
            replacement.has_begun = True
            replacement.held.enter_context(home.index_lock())
            replacement.held.enter_context(transaction.atomic())
            _remove_rows_of(replacement.log, replacement.threads)
        yield

    @contextmanager
    def replacing(self, log: Log, threads: list[Thread]) -> Iterator[None]:
        """What the block adds takes the place of a log's rows in one transaction, so no reader finds a thread missing.

        The transaction begins with the first flush. So most logs are parsed whole before the index is locked.
        """
        try:
            with ExitStack() as held:
                self.replacement = _Replacement(log, threads, held)
                yield
                self.flush()
        except BaseException:
            # The old rows are back, and what still waits would collide with them.
            self.open = []
            self.known_words.clear()
            self._clear()
            raise
        finally:
            self.replacement = None


def _remove_rows_of(log: Log, threads: list[Thread]) -> None:
    """Removes all that was projected from a log, and works out again what depended on it."""
    named = titles.threads_named_by(Title.objects.filter(log=log, is_own=False))
    Title.objects.filter(log=log).delete()
    for thread in threads:
        first, last = addresses.events_of(thread.pk)
        usage_keys = list(thread.usage.values_list("key", flat=True))
        for model in (Usage, Spend, Anchor, Repeat):
            model.objects.filter(thread=thread).delete()
        Touch.objects.filter(event__gte=first, event__lte=last).delete()
        Call.objects.in_thread(thread).delete()
        thread.events.delete()
        fulltext.remove(first, last)
        Thread.objects.filter(pk=thread.pk).delete()
        bulk.recount_usage(usage_keys)
    titles.settle(named)


def _usage_row(thread: int, key: int, usage: api.Usage) -> bulk.UsageRow:
    return bulk.UsageRow(
        thread_id=thread,
        key=key,
        at=bulk.stored_time(usage.at),
        model=usage.model,
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        cache_write_1h_tokens=min(usage.cache_write_1h, usage.cache_write),
        inherited=int(usage.inherited),
        counted=1,
    )


def _upsert(model: Any, rows: list[Any]) -> None:
    fields = [field.name for field in model._meta.concrete_fields if field.name not in NOT_UPDATED]
    model.objects.bulk_create(rows, update_conflicts=True, unique_fields=["id"], update_fields=fields)
