"""Numbers the changes to threads, so that a reader can ask which have changed. Triggers do it, as they do for totals.

A thread's row is written with or after any change to its events. So only its usage needs watching as well.
"""

import json
import time
from collections.abc import Collection

from django.db import connection
from django.db.models import BigIntegerField
from django.db.models.expressions import RawSQL

START = 0  # stands for the index itself. No thread has this key.
# In a query of threads, the number of each one's last change.
OF_THREAD = RawSQL("SELECT number FROM revision WHERE thread_id = conversations_thread.id", [], BigIntegerField())
# Whether a sub-agent belongs to a project depends on its parent.
_WITH_CHILDREN = """
    SELECT {row}.id AS id UNION SELECT id FROM conversations_thread WHERE parent_session_id = {row}.session_id"""
_CHANGED_THREADS = {
    "added": ("INSERT ON conversations_thread", _WITH_CHILDREN.format(row="new")),
    "removed": ("DELETE ON conversations_thread", _WITH_CHILDREN.format(row="old")),
    "moved": ("UPDATE ON conversations_thread WHEN old.project != new.project", _WITH_CHILDREN.format(row="new")),
    "updated": ("UPDATE ON conversations_thread", "SELECT new.id AS id"),
    "recounted": ("UPDATE ON conversations_usage WHEN old.counted != new.counted", "SELECT new.thread_id AS id"),
}


def create() -> None:
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE revision (number INTEGER PRIMARY KEY AUTOINCREMENT, thread_id INTEGER UNIQUE)")
        # The first number tells this index from an earlier one in the same place.
        cursor.execute("INSERT INTO revision VALUES (%s, %s)", [time.time_ns(), START])
        for name, (change, threads) in _CHANGED_THREADS.items():
            cursor.execute(f"""
                CREATE TRIGGER thread_{name} AFTER {change} BEGIN
                    DELETE FROM revision WHERE thread_id IN ({threads});
                    INSERT INTO revision (thread_id) SELECT id FROM ({threads});
                END""")


def first_and_latest() -> tuple[int, int]:
    query = "SELECT (SELECT min(number) FROM revision), (SELECT max(number) FROM revision)"
    first, latest = connection.connection.execute(query).fetchone()
    return first, latest


def changed_since(number: int) -> list[int]:
    """Returns the keys of the threads that were added, changed or removed, whether or not they are in scope."""
    rows = connection.connection.execute("SELECT thread_id FROM revision WHERE number > ?", [number])
    return [key for (key,) in rows]


def of(keys: Collection[int]) -> dict[int, int]:
    """Returns the number of each thread's last change."""
    query = "SELECT thread_id, number FROM revision WHERE thread_id IN (SELECT value FROM json_each(?))"
    return dict(connection.connection.execute(query, [json.dumps(list(keys))]))


def latest_in_blocks(size: int) -> dict[int, int]:
    """Cuts the threads' keys into blocks, and returns the number of the last change in each, by its first key."""
    (last_key,) = connection.connection.execute("SELECT max(thread_id) FROM revision").fetchone()
    query = """
        SELECT value, (SELECT max(number) FROM revision WHERE thread_id BETWEEN value AND value + ? - 1)
        FROM json_each(?)"""
    starts = list(range(START + 1, last_key + 1, size))
    rows = connection.connection.execute(query, [size, json.dumps(starts)])
    return {start: number for start, number in rows if number}
