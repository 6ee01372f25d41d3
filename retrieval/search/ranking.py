"""Scores passages from the lists of passages that hold each term. docs/search.md explains the recipe.

FTS5's own BM25 is not used: it cannot see a passage's neighbours or its thread, it reads a row for every match, and its
statistics drift when rows are deleted.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from conversations.models import addresses
from retrieval.search import arrays
from retrieval.search.arrays import Flags, Floats, Integers
from retrieval.search.thread_table import ThreadTable

KIND_WEIGHTS = {
    "user": 1.0,
    "assistant": 1.0,
    "title": 1.0,
    "summary": 0.8,
    "thinking": 0.7,
    "tool": 0.5,
    "tool_result": 0.45,
    "system": 0.4,
    "echo": 0.4,
    "note": 1.3,
}
WEIGHT_OF_KIND = np.array([KIND_WEIGHTS[kind] for kind in addresses.KINDS])
NAMED_TITLE_WEIGHT = 1.3
BODY = 0.6  # what a term in a memory's or a workstream's text is worth, beside one in its title
LOOKUP_WEIGHT = 0.3  # for a turn that only looked something up in this archive
TYPICAL_CHARACTERS = 200
LENGTH_PENALTY = 0.1
BREVITY = 1 / (1 - LENGTH_PENALTY + LENGTH_PENALTY * np.sqrt(np.array(addresses.LENGTHS) / TYPICAL_CHARACTERS))
NEIGHBOUR_WEIGHT = 0.6  # what a term in the next event is worth, beside one in the passage itself
NEIGHBOUR_FALL = 0.5
MEANING = 0.3  # its share of a passage's score
NEAREST = 100  # passages that may match by meaning alone
UNKNOWN_SIMILARITY = 0.5  # of a passage with no vector, such as a tool's output
RELATED = 0.3  # the cosine that a passage needs to be a match without any of the words
PARAPHRASE = 0.5  # and to be as good as one with all of them
MAX_IN_CONTEXT = 1000


@dataclass
class TermEvidence:
    """The passages that hold one term, or in which several stand together."""

    passages: Integers  # those in scope, in order
    frequency: int  # in the whole archive
    weight: float = 1.0
    is_term: bool = True


@dataclass
class Scored:
    """Passages, in order of address."""

    passages: Integers
    scores: Floats
    coverage: Floats  # the share of the query's weight that is in the passage or close to it
    meaning: Floats  # how it stands among the passages nearest the query, from 0 to 1
    similarity: Floats  # its cosine with the query, as a share of the highest

    def __getitem__(self, chosen: Flags | Integers | slice) -> "Scored":
        return Scored(
            self.passages[chosen],
            self.scores[chosen],
            self.coverage[chosen],
            self.meaning[chosen],
            self.similarity[chosen],
        )

    def of_thread(self, key: int) -> "Scored":
        return self[self.threads.searchsorted(key) : self.threads.searchsorted(key + 1)]

    @cached_property
    def threads(self) -> Integers:
        return self.passages >> addresses.THREAD_SHIFT


def rarity(frequency: int, total: int) -> float:
    return math.log(1 + (max(total, frequency) - frequency + 0.5) / (frequency + 0.5))


def leading(scores: Floats, count: int) -> Integers:
    """Returns the places of the highest scores, with all that tie for the last of them."""
    lowest = np.partition(scores, -count)[-count] if len(scores) > count else 0
    return np.flatnonzero(scores >= lowest)


def best(scored: Scored, count: int, thread_table: ThreadTable) -> Integers:
    """Returns the places of the best passages, and no more. The newer thread wins a tie."""
    places = leading(scored.scores, count)
    return places[np.lexsort((thread_table.recency[scored.threads[places]], -scored.scores[places]))[:count]]


def kind_weights(passages: Integers, thread_table: ThreadTable) -> Floats:
    kinds = addresses.kind_of(passages)
    weights: Floats = WEIGHT_OF_KIND[kinds]
    titles = np.flatnonzero(kinds == addresses.KIND_CODES["title"])
    # An unnamed thread's title is its first prompt, which is a passage already.
    is_named = thread_table.is_named[addresses.thread_of(addresses.event_of(passages[titles]))]
    weights[titles] = np.where(is_named, NAMED_TITLE_WEIGHT, 0.5)
    return weights * lookup_weights(passages, thread_table) if len(thread_table.lookups.starts) else weights


def lookup_weights(passages: Integers, thread_table: ThreadTable) -> Floats:
    return np.where(thread_table.lookups.hold(addresses.event_of(passages)), LOOKUP_WEIGHT, 1.0)


def score_passages(evidence: list[TermEvidence], thread_table: ThreadTable) -> Scored:
    total = int(thread_table.passages.sum())
    worth = [item.weight * rarity(item.frequency, total) for item in evidence]
    terms = [(item, value) for item, value in zip(evidence, worth, strict=True) if item.is_term]
    passages = arrays.union([item.passages for item, _ in terms])
    from_terms = np.zeros(len(passages))
    from_closeness = np.zeros(len(passages))
    for item, value in zip(evidence, worth, strict=True):
        if item.is_term:
            from_terms[_places_in(passages, item.passages)] += value
        else:
            from_closeness[_places_in(passages, arrays.intersection([passages, item.passages]))] += value
    weights = kind_weights(passages, thread_table)
    scores = (from_terms + from_closeness) * BREVITY[addresses.length_of(passages)] * weights
    near = np.zeros(len(passages))
    if len(terms) > 1:
        leaders = leading(scores, MAX_IN_CONTEXT)
        near[leaders] = sum(value * _neighbour_credit(passages[leaders], item.passages) for item, value in terms)
    # A term that the archive lacks counts against a match, but for no more than a rare one would.
    whole = sum(min(value, item.weight * rarity(1, total)) for item, value in terms)
    return Scored(
        passages,
        scores=scores + near * weights,
        coverage=(from_terms + near) / whole,
        meaning=np.zeros(len(passages)),
        similarity=np.zeros(len(passages)),
    )


def _places_in(passages: Integers, some: Integers) -> Integers | slice:
    return slice(None) if len(some) == len(passages) else passages.searchsorted(some)


def _neighbour_credit(passages: Integers, holders: Integers) -> Floats:
    """Says, for passages that lack a term, how much its nearest occurrence in the thread makes up for that."""
    if not len(holders):
        return np.zeros(len(passages))
    after = holders.searchsorted(passages)
    neighbours = holders.take([after - 1, after], mode="clip")  # a row for each side
    distance = np.maximum(np.abs(addresses.event_of(neighbours) - addresses.event_of(passages)), 1)
    is_same_thread = neighbours >> addresses.THREAD_SHIFT == passages >> addresses.THREAD_SHIFT
    worth = NEIGHBOUR_WEIGHT * WEIGHT_OF_KIND[addresses.kind_of(neighbours)] / distance**NEIGHBOUR_FALL
    is_lacking = neighbours[1] != passages
    credit: Floats = (worth * (is_same_thread & is_lacking)).max(axis=0)
    return credit


def with_meaning(scored: Scored, compared: Integers, cosines: Floats) -> Scored:
    """Adds the passages that are nearest the query, with their cosines scaled over that list."""
    nearest = leading(cosines, NEAREST)
    floor = cosines[nearest].min() if len(nearest) >= 20 else 0
    highest = cosines.max(initial=1e-9)
    threads = addresses.thread_of(addresses.event_of(compared[nearest]))
    nearest = nearest[(cosines[nearest] >= RELATED) | np.isin(threads, scored.threads)]
    passages = arrays.union([scored.passages, compared[nearest]])
    merged = Scored(passages, *np.zeros((4, len(passages))))
    old = np.searchsorted(passages, scored.passages)
    new = np.searchsorted(passages, compared[nearest])
    merged.scores[old] = scored.scores
    merged.coverage[old] = scored.coverage
    merged.meaning[new] = (cosines[nearest] - floor) / max(highest - floor, 1e-9)
    merged.coverage[new] = np.maximum(merged.coverage[new], cosines[nearest] >= PARAPHRASE)
    merged.similarity[:] = UNKNOWN_SIMILARITY
    _, here, there = np.intersect1d(passages, compared, assume_unique=True, return_indices=True)
    merged.similarity[here] = cosines[there] / highest
    return merged


def blended(scored: Scored) -> Scored:
    """Mixes meaning into the passages' scores, on a scale of 0 to 1."""
    by_words = scored.scores / (scored.scores.max(initial=0) or 1)
    return replace(scored, scores=(1 - MEANING) * by_words + MEANING * scored.meaning)
