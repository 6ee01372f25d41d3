"""Chooses the hits to show for each thread of a page. Only their rows are read."""

from typing import NamedTuple

from django.db import connection

from conversations.models import addresses
from retrieval.search import loading, note_passages
from retrieval.search.excerpts import choosing, sources
from retrieval.search.matching import Matches
from retrieval.search.ranking import Scored
from retrieval.search.request import SearchRequest
from retrieval.search.results import Hit, ThreadResult

STRONG_SHARE = 0.7  # of the score of a thread's best passage
HITS_PER_THREAD = 3
# Of some events, the prompts, each with the first reply to it.
REPLIES = f"""
    SELECT id, (
        SELECT min(id) FROM conversations_event
        WHERE id > prompt.id AND id <= prompt.id | {addresses.MAX_POSITION} AND kind = 'assistant'
    ) FROM conversations_event AS prompt WHERE opens_turn AND id IN (SELECT value FROM json_each(?))"""


class Pick(NamedTuple):
    passage: int
    is_later: bool


def results(keys: list[int], matches: Matches, request: SearchRequest) -> list[ThreadResult]:
    threads = loading.threads(keys)
    found = {}
    picks = {}
    for key in keys:
        scored = matches.scored.of_thread(key)
        title = addresses.event(key, addresses.TITLE_POSITION)
        count = len(set(addresses.event_of(scored.passages).tolist()) - {title})
        found[key] = ThreadResult(threads[key], round(float(matches.threads[key]), 4), matches=count)
        picks[key] = _pick(scored, request.sort)
    if keys and _wants_excerpts(request):
        for choice in choosing.choose(keys, matches, request):
            _add_choice(found[choice.source.event.thread_id], choice)
        picks = {key: _still_wanted(picks[key], found[key]) for key in keys}
    _add_picks(found, picks)
    return list(found.values())


def _wants_excerpts(request: SearchRequest) -> bool:
    """Whoever asks for exact text, for dates or for context wants to see the match itself."""
    is_exact = request.match == "substring" or request.startswith or any(mark in request.query for mark in '"“')
    wants_context = request.context_lines or request.context_events
    return request.sort == "relevance" and request.output in ("text", "json") and not (is_exact or wants_context)


def _add_choice(result: ThreadResult, choice: choosing.Choice) -> None:
    source = choice.source
    hit = Hit(
        source.event,
        is_later=choice.is_last_word,
        excerpts=choice.excerpts,
        turn_coverage=source.best_of_turn.coverage,
    )
    if source.passages:
        hit.piece = sources.best_of(source.passages).piece
        result.hits.append(hit)
    else:
        result.follow_ups.append(hit)


def _still_wanted(picks: list[Pick], result: ThreadResult) -> list[Pick]:
    """Keeps the picks that add to a thread's excerpts: its best match, its notes, and enough to make three hits."""
    shown = {hit.event.pk for hit in result.hits}
    unshown = [pick for pick in picks if addresses.event_of(pick.passage) not in shown]
    return [
        pick
        for place, pick in enumerate(unshown, len(shown))
        if place < HITS_PER_THREAD
        or pick == picks[0]
        or addresses.kind_of(pick.passage) == addresses.KIND_CODES["note"]
    ]


def _add_picks(found: dict[int, ThreadResult], picks: dict[int, list[Pick]]) -> None:
    """Makes a hit of each pick, and gives a first hit that is a prompt its reply."""
    wanted = [_event_for(pick.passage) for chosen in picks.values() for pick in chosen]
    firsts = [_event_for(chosen[0].passage) for chosen in picks.values() if chosen]
    firsts += [result.hits[0].event.pk for result in found.values() if result.hits]
    replies = dict(connection.connection.execute(REPLIES, [str(firsts)]).fetchall())
    events = loading.events([*wanted, *filter(None, replies.values())])
    for key, result in found.items():
        picked = [
            Hit(
                event,
                piece=addresses.piece_of(passage),
                is_title=event.pk != addresses.event_of(passage),
                is_later=is_later,
                note=note_passages.text_at(result.thread, passage),
            )
            for passage, is_later in picks[key]
            if (event := events.get(_event_for(passage)))
        ]
        leads_with_note = picked and picked[0].note
        result.hits = [*picked, *result.hits] if leads_with_note else [*result.hits, *picked]
        for hit in result.hits:
            if hit.excerpts and hit.event.pk <= result.hits[0].event.pk:
                hit.is_later = False
        if result.hits and not result.hits[0].is_title:
            first = result.hits[0]
            first.reply = events.get(replies.get(first.event.pk, 0))


def _event_for(passage: int) -> int:
    """A hit in a title opens at the first event."""
    event = addresses.event_of(passage)
    is_title = addresses.position_of(event) == addresses.TITLE_POSITION
    return event + 1 if is_title else event


def _pick(scored: Scored, sort: str) -> list[Pick]:
    """Picks a thread's best passage, its latest strong one and the next best."""
    if not len(scored.passages):
        return []
    passages = scored.passages
    scores = scored.scores
    # A title is a thread's first passage. It is shown anyway.
    if addresses.kind_of(int(passages[0])) == addresses.KIND_CODES["title"] and len(passages) > 1:
        passages = passages[1:]
        scores = scores[1:]
    ranked = passages[(-scores).round(6).argsort(kind="stable")[: 4 * HITS_PER_THREAD]].tolist()
    strong = passages[scores >= STRONG_SHARE * scores.max()].tolist()
    first = {"relevance": ranked[0], "oldest": strong[0], "newest": strong[-1]}[sort]
    picks: dict[int, Pick] = {}
    for passage in [first, strong[-1], *ranked]:
        is_later = passage == strong[-1] and passage != first
        picks.setdefault(addresses.event_of(passage), Pick(passage, is_later))
    return list(picks.values())[:HITS_PER_THREAD]
