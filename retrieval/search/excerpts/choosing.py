"""Chooses the best excerpts of a whole page, so that its room goes to the threads that are likeliest to answer."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from retrieval.search.excerpts import sources
from retrieval.search.excerpts.excerpt import Excerpt
from retrieval.search.excerpts.scoring import Scorer
from retrieval.search.matching import Matches
from retrieval.search.ranking import Scored

CHARACTERS_PER_PASSAGE = 125  # One passage is read for so much room: more of them gained nothing.
MAX_PASSAGES = 200
MARGIN = 6.0  # An excerpt that is so many points behind the best is not worth its room.
SAME_EVENT = 0.3  # points lost for each better excerpt of the same event
SAME_WORDS = 0.75  # An excerpt repeats another that has this share of its words.


def best_passages(scored: Scored, matches: Matches, room: int) -> list[int]:
    """Returns the places in `scored` of the passages that are worth reading."""
    promise = scored.scores * matches.threads[scored.threads] ** 2
    count = min(MAX_PASSAGES, 1 + room // CHARACTERS_PER_PASSAGE)
    places: list[int] = np.argsort(-promise.round(6), kind="stable")[:count].tolist()
    return places


def scored_excerpts(found: list[sources.Source], matches: Matches, query: str) -> list[Excerpt]:
    """Returns every excerpt of the sources, best first."""
    scorer = Scorer(matches, query)
    excerpts = []
    for source in found:
        for place, excerpt in enumerate(_best_first(scorer.excerpts(source))):
            excerpt.score -= SAME_EVENT * place
            excerpts.append(excerpt)
    return _best_first(excerpts)


def _best_first(excerpts: Iterable[Excerpt]) -> list[Excerpt]:
    return sorted(excerpts, key=lambda excerpt: -round(excerpt.score, 6))


def choose(ranked: list[Excerpt], room: int) -> dict[int, list[Excerpt]]:
    """Returns the best excerpts that say different things, by their event's key, until they fill the room."""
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
    return dict(chosen)


def _repeats(words: set[str], earlier: set[str]) -> bool:
    return len(words & earlier) >= SAME_WORDS * max(len(words), len(earlier))
