"""The FTS5 tables. They hold no text, and a passage's row id is its address.

Prose has a table of its own, so that finding it never means wading through ten times as much tool I/O.
"""

import sqlite3
import threading
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from django.db import connection
from django.db.models.expressions import RawSQL

from conversations.index import passages, scoping, tokenizing
from conversations.lib import home
from conversations.models import addresses

PROSE = "prose"
TOOL_IO = "tool_io"
TABLES = (PROSE, TOOL_IO)
JOURNAL = "journal"  # Its row ids are the keys of `JournalPassage`, since such text has no place in a thread.
# Combining marks (Mn and Mc) are part of a word, since in Hindi and its kin they are the vowels.
TOKENIZER = """tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* Co Mn Mc'" """
CACHE_KIB = 16_000
MERGED_PAGES = 1000  # in one transaction
Row = tuple[int, str, str]


def create() -> None:
    with connection.cursor() as cursor:
        for table in (*TABLES, JOURNAL):
            cursor.execute(
                f"CREATE VIRTUAL TABLE {table} USING fts5(text, parts, content='', contentless_delete=1, {TOKENIZER})"
            )
            cursor.execute(f"INSERT INTO {table}({table}, rank) VALUES ('hashsize', 16777216)")
            cursor.execute(f"INSERT INTO {table}({table}, rank) VALUES ('automerge', 12)")


def merge_segments() -> None:
    """Leaves each table in one piece, so that a word is looked up once. Other writers get their turns meanwhile."""
    database = connection.connection
    for table in TABLES:
        pages = -MERGED_PAGES  # The sign begins a merge of all segments. Further steps carry it on.
        while True:
            before = database.total_changes
            with home.index_lock():
                database.execute(f"INSERT INTO {table}({table}, rank) VALUES ('merge', ?)", [pages])
            if database.total_changes - before < 2:  # FTS5's sign that nothing was left to do
                break
            pages = MERGED_PAGES


def table_of(kind: str) -> str:
    return PROSE if kind in passages.PROSE_KINDS else TOOL_IO


def rows(event: int, kind: str, text: str) -> list[Row]:
    """Cuts an event's text into passages, and prepares each for its table."""
    is_prose = kind in passages.PROSE_KINDS
    return [
        (addresses.passage(event, piece, kind, end - start), *_prepared(text[start:end], is_prose))
        for piece, (start, end) in enumerate(passages.spans(text, kind))
    ]


def _prepared(text: str, is_prose: bool) -> tuple[str, str]:
    passage = tokenizing.searchable(text)
    parts = tokenizing.identifier_parts(passage.encode())
    return passage, " ".join([parts, *tokenizing.symbolic_names(passage)]) if is_prose else parts


def add(table: str, new_rows: Iterable[Row]) -> None:
    # In order, because FTS5 writes a new segment each time that a row id goes down.
    connection.connection.executemany(f"INSERT INTO {table}(rowid, text, parts) VALUES (?, ?, ?)", sorted(new_rows))


def remove(first_event: int, last_event: int) -> None:
    """Removes the events' passages, wherever they are listed."""
    for table in (*TABLES, "conversations_passage"):
        connection.connection.execute(
            f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", addresses.passages_of(first_event, last_event)
        )


def add_journal_passages(texts: dict[int, str]) -> None:
    add(JOURNAL, [(key, *_prepared(text, is_prose=True)) for key, text in texts.items()])


def remove_journal_passages(keys: list[int]) -> None:
    connection.connection.executemany(f"DELETE FROM {JOURNAL} WHERE rowid = ?", [(key,) for key in sorted(keys)])


def journal_keys(expression: str) -> list[int]:
    """Returns the keys of the `JournalPassage` rows that match, in scope or not. It is quick when there are none."""
    return [key for (key,) in connection.connection.execute(f"SELECT rowid FROM {JOURNAL}(?)", [expression])]


def journal_matches(expression: str) -> RawSQL:
    """Returns a subquery for `JournalPassage.objects.filter(pk__in=...)`, which applies the scope."""
    return RawSQL(f"SELECT rowid FROM {JOURNAL} WHERE {JOURNAL} MATCH %s", [expression])


def widen_cache() -> None:
    """Readies this connection for searching, which reads the same pages often and more of them than SQLite keeps."""
    connection.connection.execute(f"PRAGMA cache_size = -{CACHE_KIB}")


def matches(expression: str, tables: Iterable[str] = TABLES, most: int | None = None, after: int = 0) -> bytes:
    """Returns the addresses of the passages that match, with commas between: one string is far quicker than rows."""
    source = _matching(after) if most is None else f"(SELECT rowid FROM {_matching(after)} LIMIT {most})"
    query = f"SELECT CAST(group_concat(rowid) AS BLOB) FROM {source}"
    return b",".join(filter(None, _from_each(tables, query, {"expression": expression, "after": after})))


def count(expression: str, tables: Iterable[str] = TABLES, most: int | None = None, after: int = 0) -> int:
    """Counts the passages that match, up to `most` in each table."""
    source = _matching(after) if most is None else f"(SELECT 1 FROM {_matching(after)} LIMIT {most})"
    return sum(_from_each(tables, f"SELECT count(*) FROM {source}", {"expression": expression, "after": after}))


def _matching(after: int) -> str:
    # SQLite checks such a bound for every row, even when there is no need.
    bound = "AND rowid > :after" if after else ""
    return f"{{0}} WHERE {{0}} MATCH :expression AND {scoping.passage_condition()} {bound}"


def _from_each(tables: Iterable[str], query: str, parameters: dict[str, object]) -> list[Any]:
    database = connection.connection
    return [database.execute(query.format(table), parameters).fetchone()[0] for table in tables]


@lru_cache(maxsize=10_000)
def stem(word: str) -> str:
    """Returns what the tokenizer makes of one lower-case word."""
    if not (word.isascii() and word.isalpha() and len(word) <= 20):
        return word
    return str(_stemmer(threading.get_ident()).execute("SELECT token FROM stems WHERE input = ?", [word]).fetchone()[0])


@lru_cache(maxsize=8)
def _stemmer(thread: int) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.execute("CREATE VIRTUAL TABLE stems USING fts3tokenize(porter)")
    return database


def words_starting(prefix: str) -> list[str]:
    """Returns the vocabulary's words that start with a prefix, in order."""
    query = "SELECT group_concat(text, ' ') FROM conversations_word WHERE text BETWEEN ? AND ?"
    return str(connection.connection.execute(query, [prefix, f"{prefix}\U0010ffff"]).fetchone()[0] or "").split()
