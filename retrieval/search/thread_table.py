"""The few facts about every thread that ranking needs, as arrays indexed by the thread's key."""

import numpy as np
from django.db import connection
from django.db.models import F, Func, IntegerField, QuerySet, TextField, Value
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

from conversations.index import keeping
from conversations.models import Thread
from retrieval.search.arrays import Integers
from retrieval.search.lookups import Lookups, find_lookups

# The exact time, as text, and then the id put threads in order of recency.
ROW = np.dtype(
    [(name, np.int64) for name in ("key", "passages", "is_agent", "is_noise", "is_named", "started", "updated")]
    + [("time", "S26"), ("uid", "U16")]
)


class ThreadTable:
    def __init__(self, rows: NDArray[np.void], lookups: Lookups) -> None:
        self.rows = rows
        self.lookups = lookups
        self.size = int(rows["key"].max(initial=0)) + 1
        _, time_places = np.unique(rows["time"], return_inverse=True)
        newest_first = np.lexsort((rows["uid"], -time_places))
        # 0 for the newest. It breaks ties, and does not depend on the order of ingest.
        self.recency = self._by_key(np.argsort(newest_first))
        self.passages = self._by_key(rows["passages"])
        self.is_agent = self._by_key(rows["is_agent"])
        self.is_noise = self._by_key(rows["is_noise"])
        self.is_named = self._by_key(rows["is_named"])
        self.started = self._by_key(rows["started"])
        self.updated = self._by_key(rows["updated"])

    def _by_key(self, values: Integers) -> Integers:
        column = np.zeros(self.size, dtype=np.int64)
        column[self.rows["key"]] = values
        return column


@keeping.incremental
def current(earlier: ThreadTable | None, changes: keeping.Changes) -> ThreadTable:
    rows = _rows_of(changes.threads)
    lookups = find_lookups(changes.threads)
    if earlier:
        unchanged = earlier.rows[~np.isin(earlier.rows["key"], changes.keys)]
        rows = np.concatenate([unchanged, rows])
        lookups = earlier.lookups.replacing(changes.keys, lookups)
    return ThreadTable(rows, lookups)


def _rows_of(threads: QuerySet[Thread]) -> NDArray[np.void]:
    time = Coalesce("updated_at", Value(""), output_field=TextField())
    columns = threads.values_list(
        "pk",
        "passage_count",
        "is_agent",
        "is_noise",
        "is_named",
        _seconds("started_at"),
        _seconds("updated_at"),
        time,
        "uid",
    )
    # Django would convert each value in Python, which takes longer than the query.
    with connection.cursor() as cursor:
        cursor.execute(*columns.query.sql_with_params())
        return np.array(cursor.fetchall(), dtype=ROW)


def _seconds(field: str) -> Coalesce:
    """The database converts times, since a datetime for each thread would be slow to make."""
    return Coalesce(Func(F(field), function="unixepoch", output_field=IntegerField()), 0)
