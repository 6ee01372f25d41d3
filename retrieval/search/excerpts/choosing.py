"""Chooses the best excerpts of a whole page, so that its room goes to the threads that are likeliest to answer."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from conversations.models import addresses
from retrieval.search import arrays, ranking
from retrieval.search.excerpts import sources
from retrieval.search.excerpts.excerpt import Excerpt
from retrieval.search.excerpts.scoring import Scorer
from retrieval.search.matching import Matches
from retrieval.search.ranking import Scored
from retrieval.search.request import SearchRequest

CHARACTERS_PER_PASSAGE = 200  # One passage is read for so much room: more of them take time, and gain little.
MAX_PASSAGES = 200
MARGIN = 8.0  # An excerpt that is so many points behind the best is not worth its room.
SAME_EVENT = 0.3  # points lost for each better excerpt of the same event
SAME_WORDS = 0.75  # An excerpt repeats another that has this share of its words.
LAST_WORD_SHARE = 0.6  # of the score of its thread's best passage
LAST_WORD_PLACE = 3  # At most so many excerpts come before it.
IS_SPOKEN = np.array([kind in ("user", "assistant") for kind in addresses.KINDS])


@dataclass
class Choice:
    source: sources.Source
    excerpts: list[Excerpt]  # best first
    is_last_word: bool


def choose(keys: list[int], matches: Matches, request: SearchRequest) -> list[Choice]:
    """Returns the events that have the best excerpts among some threads, best first."""
    is_wanted = arrays.flags_at(keys, matches.thread_table.size)
    scored = matches.scored[np.flatnonzero(is_wanted[matches.scored.threads])]
    scored = scored[addresses.position_of(addresses.event_of(scored.passages)) != addresses.TITLE_POSITION]
    if not len(scored.passages):
        return []
    places = _best_passages(scored, matches, request.budget)
    last_word = _last_word(scored, keys[0])
    last_event = None
    if last_word is not None:
        last_event = addresses.event_of(int(scored.passages[last_word]))
        places.append(last_word)
    # A follow-up could be of a kind, or from a time, that the filters leave out.
    wants_calls = request.tool_name or request.commands or request.failed
    is_narrowed = wants_calls or request.content_type or request.exclude_content_type or request.until
    found = sources.read(scored[np.array(places)], with_follow_ups=not is_narrowed)

    scorer = Scorer(matches, request.query)
    excerpts_of = {source.event.pk: _with_falling_scores(scorer.excerpts(source)) for source in found}
    ranked = _best_first(excerpt for excerpts in excerpts_of.values() for excerpt in excerpts)
    if last_event and excerpts_of.get(last_event):
        promoted = excerpts_of[last_event][0]
        promoted.score = max(promoted.score, ranked[: LAST_WORD_PLACE + 1][-1].score)
        ranked = _best_first([promoted, *(excerpt for excerpt in ranked if excerpt is not promoted)])

    source_of = {source.event.pk: source for source in found}
    return [
        Choice(source_of[key], _with_match(excerpts, excerpts_of[key]), is_last_word=key == last_event)
        for key, excerpts in _distinct(ranked, request.budget).items()
    ]


def _best_passages(scored: Scored, matches: Matches, room: int) -> list[int]:
    """Returns the places in `scored` of the passages that are worth reading, best first."""
    promise = scored.scores * matches.threads[scored.threads] ** 2
    count = min(MAX_PASSAGES, 1 + room // CHARACTERS_PER_PASSAGE)
    places: list[int] = ranking.best(replace(scored, scores=promise.round(6)), count, matches.thread_table).tolist()
    return places


def _last_word(scored: Scored, thread: int) -> int | None:
    """Finds the last that was said on the subject in a thread, which may reverse what matches better."""
    is_in_thread = scored.threads == thread
    is_strong = scored.scores >= LAST_WORD_SHARE * scored.scores[is_in_thread].max(initial=0)
    places = np.flatnonzero(is_in_thread & is_strong & IS_SPOKEN[addresses.kind_of(scored.passages)])
    return int(places[-1]) if len(places) else None


def _best_first(excerpts: Iterable[Excerpt]) -> list[Excerpt]:
    return sorted(excerpts, key=lambda excerpt: -round(excerpt.score, 6))


def _with_falling_scores(excerpts: Iterable[Excerpt]) -> list[Excerpt]:
    """Keeps one long message from filling the page."""
    ranked = _best_first(excerpts)
    for place, excerpt in enumerate(ranked):
        excerpt.score -= SAME_EVENT * place
    return ranked


def _distinct(ranked: list[Excerpt], room: int) -> dict[int, list[Excerpt]]:
    """Takes the best excerpts that say different things until they fill the room, and groups them by event."""
    chosen = defaultdict(list)
    said: list[set[str]] = []
    for excerpt in ranked:
        if room <= 0 or excerpt.score < ranked[0].score - MARGIN:
            break
        words = set(excerpt.event.text[excerpt.start : excerpt.end].lower().split())
        if not any(_repeats(words, earlier) for earlier in said):
            said.append(words)
            chosen[excerpt.event.pk].append(excerpt)
            room -= excerpt.end - excerpt.start
    return chosen


def _repeats(words: set[str], earlier: set[str]) -> bool:
    return len(words & earlier) >= SAME_WORDS * max(len(words), len(earlier))


def _with_match(chosen: list[Excerpt], every: list[Excerpt]) -> list[Excerpt]:
    """An event shows why it matched, though its best excerpts may have none of the query's words."""
    fullest = max(every, key=lambda excerpt: excerpt.coverage)
    if fullest.coverage and not any(excerpt.coverage for excerpt in chosen):
        return [*chosen, fullest]
    return chosen
