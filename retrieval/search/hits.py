"""Chooses the hits to show for each thread of a page. Only their rows are read."""

from typing import NamedTuple

import numpy as np
from django.db.models.expressions import RawSQL

from conversations.models import Event, Thread, addresses
from conversations.models.fields import among
from retrieval.search import note_passages
from retrieval.search.matching import Matches
from retrieval.search.ranking import Scored
from retrieval.search.results import Hit, ThreadResult

STRONG_SHARE = 0.7  # of the score of a thread's best passage
HITS_PER_THREAD = 3
# Some events, and the first reply to each of those that is a prompt.
WITH_REPLIES = f"""
    SELECT value FROM json_each(%s) UNION ALL SELECT (
        SELECT min(id) FROM conversations_event
        WHERE id > prompt.id AND id <= prompt.id | {addresses.MAX_POSITION} AND kind = 'assistant'
    ) FROM conversations_event AS prompt WHERE opens_turn AND id IN (SELECT value FROM json_each(%s))"""


class Pick(NamedTuple):
    passage: int
    is_later: bool


def results(keys: list[int], matches: Matches, sort: str) -> list[ThreadResult]:
    threads = {thread.pk: thread for thread in Thread.objects.filter(pk__in=among(keys))}
    thread_keys = matches.scored.threads
    picks = {}
    counts = {}
    for key in keys:
        start, stop = np.searchsorted(thread_keys, [key, key + 1])
        scored = matches.scored[start:stop]
        picks[key] = _pick(scored, sort)
        title = addresses.event(key, addresses.TITLE_POSITION)
        counts[key] = len(set(addresses.event_of(scored.passages).tolist()) - {title})
    wanted = [_event_for(pick.passage) for chosen in picks.values() for pick in chosen]
    firsts = [_event_for(chosen[0].passage) for chosen in picks.values() if chosen]
    rows = Event.objects.filter(pk__in=RawSQL(WITH_REPLIES, [str(wanted), str(firsts)]))
    events = {event.pk: event for event in rows.order_by("pk")}
    found = []
    for key in keys:
        hits = [
            Hit(
                event,
                piece=addresses.piece_of(passage),
                is_title=event.pk != addresses.event_of(passage),
                is_later=is_later,
                note=note_passages.text_at(threads[key], passage),
            )
            for passage, is_later in picks[key]
            if (event := events.get(_event_for(passage)))
        ]
        if hits and hits[0].event.opens_turn and not hits[0].is_title:
            later = (event for event in events.values() if event.thread_id == key and event.pk > hits[0].event.pk)
            hits[0].reply = next((event for event in later if event.kind == "assistant"), None)
        found.append(ThreadResult(threads[key], round(float(matches.threads[key]), 4), hits, counts[key]))
    return found


def _event_for(passage: int) -> int:
    """A hit in a title opens at the first event."""
    event = addresses.event_of(passage)
    is_title = addresses.position_of(event) == addresses.TITLE_POSITION
    return event + 1 if is_title else event


def _pick(scored: Scored, sort: str) -> list[Pick]:
    """Picks a thread's best passage, its latest strong one and the next best."""
    is_title = addresses.kind_of(scored.passages) == addresses.KIND_CODES["title"]
    if not is_title.all():
        scored = scored[~is_title]  # The title is shown anyway.
    if not len(scored.passages):
        return []
    is_strong = scored.scores >= STRONG_SHARE * scored.scores.max()
    strong = scored.passages[is_strong].tolist()
    ranked = scored.passages[np.argsort(-scored.scores.round(6), kind="stable")]
    first = {"relevance": int(ranked[0]), "oldest": strong[0], "newest": strong[-1]}[sort]
    picks: dict[int, Pick] = {}
    for passage in [first, strong[-1], *ranked[: 4 * HITS_PER_THREAD].tolist()]:
        is_later = passage == strong[-1] and passage != first
        picks.setdefault(addresses.event_of(passage), Pick(passage, is_later))
    return list(picks.values())[:HITS_PER_THREAD]
