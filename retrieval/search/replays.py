"""Forks and resumed sessions repeat their history. It is a hit only in the thread that said it first."""

from collections import defaultdict

import numpy as np
from django.db import connection

from conversations.models import addresses
from retrieval.search import arrays, ranking
from retrieval.search.ranking import Scored
from retrieval.search.thread_table import ThreadTable

MAX_COMPARED = 300  # passages
KEYS = """
    SELECT event.key, +event.inherited, event.id FROM json_each(?) AS compared
    CROSS JOIN conversations_event AS event ON event.id = compared.value WHERE event.key IS NOT NULL"""


def without_replays(scored: Scored, thread_table: ThreadTable) -> Scored:
    best = np.concatenate([ranking.best(scored, MAX_COMPARED, thread_table), np.flatnonzero(scored.meaning)])
    replays = _replays_among(addresses.event_of(scored.passages[best]).tolist(), thread_table)
    if not replays:
        return scored
    scored = scored[~np.isin(addresses.event_of(scored.passages), replays)]
    # A fork's title is its first prompt once more, unless it has been given a name.
    is_title = addresses.kind_of(scored.passages) == addresses.KIND_CODES["title"]
    is_fork = arrays.flags_at(addresses.thread_of(np.array(replays)), thread_table.size)[scored.threads]
    return scored[~(is_title & is_fork & (thread_table.is_named[scored.threads] == 0))]


def _replays_among(events: list[int], table: ThreadTable) -> list[int]:
    copies = defaultdict(list)
    for key, is_inherited, event in connection.connection.execute(KEYS, [str(sorted(set(events)))]).fetchall():
        copies[key].append((is_inherited, event))

    def seniority(copy: tuple[bool, int]) -> tuple[int, ...]:
        is_inherited, event = copy
        thread = addresses.thread_of(event)
        return is_inherited, table.is_agent[thread], table.started[thread], -table.recency[thread]

    replays: list[int] = []
    for same in copies.values():
        if len(same) > 1:
            _original, *repeats = sorted(same, key=seniority)
            replays += [event for _, event in repeats]
    return replays
