"""Shrinks the index. No answer changes, and every step is a transaction.

Ingest compresses each event's text quickly and by itself. Transcripts repeat themselves so much that a dictionary,
trained on this archive's own text, halves that.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice

import zstandard
from django.db import connection, transaction

from conversations.index import file, fulltext
from conversations.index.errors import translate_errors
from conversations.index.reader import reading
from conversations.keys import databases
from conversations.lib import home
from conversations.lib.command import Progress
from conversations.lib.errors import WriteError
from conversations.models import Log, Thread, addresses, dictionaries
from conversations.models.fields import among, unpack

LEVEL = 9
MAX_DICTIONARY_BYTES = 2 << 20  # Every command that shows such text loads it, in about 2 ms.
# These two count the text as it is stored.
ENOUGH_FOR_A_DICTIONARY = 256 << 10
ENOUGH_FOR_ANOTHER = 16 << 20
SAMPLE_BYTES = 8 << 20
LONGEST_SAMPLE = 30_000
SHORTEST_WORTH_PACKING = 48
EVENTS_IN_A_TRANSACTION = 500
WORTH_A_VACUUM = 0.05  # of the file, left unused

# Text that no dictionary has packed. The low bits of a zstd frame's fifth byte say whether it names one.
WAITING = f"""
    FROM main.conversations_event WHERE id BETWEEN ? AND ? AND octet_length(text) >= {SHORTEST_WORTH_PACKING}
    AND (typeof(text) = 'text' OR substr(hex(substr(text, 5, 1)), 2) IN ('0', '4'))"""


def shrink(logs: list[int], progress: Progress) -> None:
    """Packs the text of the logs that have these keys. The caller holds the capture lock."""
    if not logs:
        return
    with reading():
        threads = list(Thread.objects.filter(log__in=among(logs)).values_list("pk", flat=True))
        query = f"SELECT id, octet_length(text) {WAITING}"
        sizes = {key: size for thread in threads for key, size in _execute(query, *addresses.events_of(thread))}
        dictionary = _dictionary_for(sizes)
    if dictionary:
        _repack(sizes, dictionary, progress)
    if _is_worth_a_vacuum():
        _vacuum()


@contextmanager
def kept_shrunk(progress: Progress) -> Iterator[None]:
    """Shrinks the index that the block builds, if the one that it replaces had been shrunk."""
    was_shrunk = _has_dictionary()
    yield
    if was_shrunk:
        # Only room is at stake, and a `forget` must still go on to the backups.
        with suppress(WriteError, OSError), translate_errors():
            with reading():
                logs = list(Log.objects.values_list("pk", flat=True))
            shrink(logs, progress)


def _has_dictionary() -> bool:
    """A missing or damaged index counts as having none."""
    with suppress(sqlite3.Error, UnicodeDecodeError), closing(databases.connect(file.path())) as database:
        return dictionaries.exist(database)
    return False


def _execute(query: str, *parameters: object) -> sqlite3.Cursor:
    cursor: sqlite3.Cursor = connection.connection.execute(query, parameters)
    return cursor


def _text(event: int) -> bytes:
    (value,) = _execute("SELECT text FROM main.conversations_event WHERE id = ?", event).fetchone()
    return unpack(value).encode()


def _dictionary_for(sizes: dict[int, int]) -> zstandard.ZstdCompressionDict | None:
    """Trains one if there is enough new text to pay for it. `sizes` is by event."""
    latest = dictionaries.latest(connection.connection)
    total = sum(sizes.values())
    if total < (ENOUGH_FOR_ANOTHER if latest else ENOUGH_FOR_A_DICTIONARY):
        return latest
    step = max(1, round(total / SAMPLE_BYTES))
    samples = [_text(event)[:LONGEST_SAMPLE] for event in islice(sizes, 0, None, step)]
    try:
        # Without `k` and `d`, zstd trains many dictionaries to find the best, which gains little.
        return zstandard.train_dictionary(min(MAX_DICTIONARY_BYTES, total // 6), samples, k=1000, d=8)  # type: ignore[arg-type]
    except zstandard.ZstdError:  # The text is in too few events to learn from.
        return latest


def _repack(sizes: dict[int, int], dictionary: zstandard.ZstdCompressionDict, progress: Progress) -> None:
    events = list(sizes)
    compressor = zstandard.ZstdCompressor(level=LEVEL, dict_data=dictionary)
    for start in range(0, len(events), EVENTS_IN_A_TRANSACTION):
        progress(start, len(events))
        batch = events[start : start + EVENTS_IN_A_TRANSACTION]
        rows = [(bytearray(compressor.compress(_text(event))), event) for event in batch]
        with home.index_lock(), transaction.atomic():
            if not start:
                dictionaries.save(connection.connection, dictionary)
            connection.connection.executemany("UPDATE main.conversations_event SET text = ? WHERE id = ?", rows)
            freed = sum(sizes[event] - len(packed) for packed, event in rows)
            dictionaries.note_freed(connection.connection, dictionary.dict_id(), freed)


def _is_worth_a_vacuum() -> bool:
    (page_bytes,) = _execute("PRAGMA page_size").fetchone()
    (pages,) = _execute("PRAGMA page_count").fetchone()
    return dictionaries.freed(connection.connection) > WORTH_A_VACUUM * int(pages) * int(page_bytes)


def _vacuum() -> None:
    """A plain VACUUM would build its copy in memory. This one is on disk, and is written back in one transaction."""
    fulltext.merge_segments()
    draft = file.draft_path()
    file.remove(draft)
    try:
        draft.touch(mode=0o600)
        _execute("VACUUM main INTO ?", str(draft))
        # Any journal entry that was projected meanwhile is undone with its stamp, and the next reader catches up.
        with home.index_lock(), closing(databases.connect(draft)) as copy:
            copy.backup(connection.connection)
            dictionaries.note_vacuum(connection.connection)
            _execute("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        file.remove(draft)
