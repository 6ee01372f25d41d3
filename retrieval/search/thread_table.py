"""The few facts about every thread that ranking needs, as arrays indexed by the thread's key."""

from dataclasses import dataclass

import numpy as np
from django.db import connection

from conversations import access
from conversations.models import Problem
from retrieval.search.arrays import Integers

QUERY = """
    SELECT id, passage_count, is_agent, is_noise, is_named,
        coalesce(unixepoch(started_at), 0), coalesce(unixepoch(updated_at), 0)
    FROM conversations_thread ORDER BY updated_at DESC, uid"""


@dataclass
class ThreadTable:
    recency: Integers  # 0 for the newest. It breaks ties, and does not depend on the order of ingest.
    passages: Integers
    is_agent: Integers
    is_noise: Integers
    is_named: Integers
    started: Integers
    updated: Integers
    degraded: list[str]  # sources whose results may be incomplete

    @property
    def size(self) -> int:
        return len(self.recency)


def current() -> ThreadTable:
    """Kept on the connection until the index changes."""
    database = connection.connection
    version = database.execute("PRAGMA data_version").fetchone()[0], database.total_changes, access.current().projects
    if getattr(database, "thread_table_version", None) != version:
        rows = np.array(database.execute(QUERY).fetchall(), dtype=np.int64).reshape(-1, 7)
        keys = rows[:, 0].copy()
        rows[:, 0] = np.arange(len(rows))
        columns = np.zeros((7, keys.max(initial=0) + 1), dtype=np.int64)
        columns[:, keys] = rows.T
        degraded = Problem.objects.exclude(degrades="").order_by("degrades").values_list("degrades", flat=True)
        database.thread_table, database.thread_table_version = ThreadTable(*columns, list(degraded)), version  # type: ignore[call-arg]
    thread_table: ThreadTable = database.thread_table
    return thread_table
