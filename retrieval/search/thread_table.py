"""The few facts about every thread that ranking needs, as arrays indexed by the thread's key."""

from dataclasses import dataclass

import numpy as np
from django.db import connection
from django.db.models import F, Func, IntegerField
from django.db.models.functions import Coalesce

from conversations import access
from conversations.models import Problem, Thread
from retrieval.search.arrays import Integers
from retrieval.search.lookups import Lookups, find_lookups


@dataclass
class ThreadTable:
    recency: Integers  # 0 for the newest. It breaks ties, and does not depend on the order of ingest.
    passages: Integers
    is_agent: Integers
    is_noise: Integers
    is_named: Integers
    started: Integers
    updated: Integers
    lookups: Lookups
    degraded: list[str]  # sources whose results may be incomplete

    @property
    def size(self) -> int:
        return len(self.recency)


def current() -> ThreadTable:
    """Returns the table, which is kept on the connection until the index changes."""
    database = connection.connection
    data_version = database.execute("PRAGMA data_version").fetchone()[0]
    version = (data_version, database.total_changes, access.current().projects)
    if getattr(database, "thread_table_version", None) != version:
        database.thread_table = _read()
        database.thread_table_version = version
    table: ThreadTable = database.thread_table
    return table


def _read() -> ThreadTable:
    newest_first = Thread.objects.order_by("-updated_at", "uid").values_list(
        "pk", "passage_count", "is_agent", "is_noise", "is_named", _seconds("started_at"), _seconds("updated_at")
    )
    # Django would convert each value in Python, which takes longer than the query.
    with connection.cursor() as cursor:
        cursor.execute(*newest_first.query.sql_with_params())
        rows = np.array(cursor.fetchall(), dtype=np.int64).reshape(-1, 7)
    keys, passages, is_agent, is_noise, is_named, started, updated = rows.T

    def by_key(values: Integers) -> Integers:
        column = np.zeros(keys.max(initial=0) + 1, dtype=np.int64)
        column[keys] = values
        return column

    degraded = Problem.objects.exclude(degrades="").order_by("degrades").values_list("degrades", flat=True)
    return ThreadTable(
        recency=by_key(np.arange(len(keys))),
        passages=by_key(passages),
        is_agent=by_key(is_agent),
        is_noise=by_key(is_noise),
        is_named=by_key(is_named),
        started=by_key(started),
        updated=by_key(updated),
        lookups=find_lookups(),
        degraded=list(degraded),
    )


def _seconds(field: str) -> Coalesce:
    """The database converts times, since a datetime for each thread would be slow to make."""
    return Coalesce(Func(F(field), function="unixepoch", output_field=IntegerField()), 0)
