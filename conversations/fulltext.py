"""The FTS5 tables. They hold no text, and a passage's row id is its address.

Prose has a table of its own, so that finding it never means wading through ten times as much tool traffic.
"""

from collections.abc import Iterable

from django.db import connection

from conversations import addresses, passages, words

PROSE, TRAFFIC = TABLES = ("prose", "traffic")
Row = tuple[int, str, str]


def create() -> None:
    with connection.cursor() as cursor:
        for table in TABLES:
            cursor.execute(
                f"CREATE VIRTUAL TABLE {table} USING fts5(text, parts, content='', contentless_delete=1, "
                "tokenize='porter unicode61 remove_diacritics 2')"
            )
            cursor.execute(f"INSERT INTO {table}({table}, rank) VALUES ('hashsize', 16777216)")
            cursor.execute(f"INSERT INTO {table}({table}, rank) VALUES ('automerge', 12)")


def table_of(kind: str) -> str:
    return PROSE if kind in passages.PROSE_KINDS else TRAFFIC


def rows(event: int, kind: str, text: str) -> list[Row]:
    found = []
    for piece, (start, end) in enumerate(passages.spans(text, kind)):
        passage = words.searchable(text[start:end])
        parts = words.identifier_parts(passage.encode())
        if kind in passages.PROSE_KINDS:
            parts = " ".join([parts, *words.symbolic_names(passage)])
        found.append((addresses.passage(event, piece, kind, end - start), passage, parts))
    return found


def add(table: str, new_rows: Iterable[Row]) -> None:
    # In order, because FTS5 writes a new segment each time that a row id goes down.
    connection.connection.executemany(f"INSERT INTO {table}(rowid, text, parts) VALUES (?, ?, ?)", sorted(new_rows))


def remove(first_event: int, last_event: int) -> None:
    """Removes the events' passages, wherever they are listed."""
    for table in (*TABLES, "conversations_passage"):
        connection.connection.execute(
            f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", addresses.passages_of(first_event, last_event)
        )


def matches(expression: str, tables: Iterable[str] = TABLES, most: int | None = None) -> bytes:
    """The addresses of the passages that match, with commas between. One string is far quicker than many rows."""
    source = "{0} WHERE {0} MATCH ?" if most is None else f"(SELECT rowid FROM {{0}} WHERE {{0}} MATCH ? LIMIT {most})"
    query = f"SELECT CAST(group_concat(rowid) AS BLOB) FROM {source}"
    found = (connection.connection.execute(query.format(table), [expression]).fetchone()[0] for table in tables)
    return b",".join(filter(None, found))


def count(expression: str, tables: Iterable[str] = TABLES, most: int = -1) -> int:
    """`most` holds for each table."""
    query = "SELECT count(*) FROM (SELECT 1 FROM {0} WHERE {0} MATCH ? LIMIT ?)"
    return sum(connection.connection.execute(query.format(table), [expression, most]).fetchone()[0] for table in tables)


def stem(word: str) -> str:
    """What the tokenizer makes of one lower-case word."""
    if not (word.isascii() and word.isalpha() and len(word) <= 20):
        return word
    connection.connection.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.stems USING fts3tokenize(porter)")
    return str(connection.connection.execute("SELECT token FROM temp.stems WHERE input = ?", [word]).fetchone()[0])


def words_starting(prefix: str) -> list[str]:
    """From the vocabulary, in order."""
    query = "SELECT group_concat(text, ' ') FROM conversations_word WHERE text BETWEEN ? AND ?"
    return str(connection.connection.execute(query, [prefix, f"{prefix}\U0010ffff"]).fetchone()[0] or "").split()
