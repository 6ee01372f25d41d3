"""Scores passages and threads from the lists of passages that hold each term. docs/search.md explains the recipe.

FTS5's own BM25 is not used: it cannot see a passage's neighbours or its thread, it reads a row for every match, and its
statistics drift when rows are deleted.
"""

import math
from dataclasses import dataclass

import numpy as np

from conversations.models import addresses
from retrieval.search import postings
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
SUB_AGENT_WEIGHT = 0.85
NOISE_WEIGHT = 0.5
LOOKUP_WEIGHT = 0.3  # for a turn that only looked something up in this archive
TYPICAL_CHARACTERS = 200
LENGTH_PENALTY = 0.1
BREVITY = 1 / (1 - LENGTH_PENALTY + LENGTH_PENALTY * np.sqrt(np.array(addresses.LENGTHS) / TYPICAL_CHARACTERS))
NEIGHBOUR_WEIGHT = 0.6  # what a term in the next event is worth, beside one in the passage itself
NEIGHBOUR_FALL = 0.5
WHOLE_THREAD_WEIGHT = 0.6
SATURATION = 1.2
THREAD_LENGTH_PENALTY = 0.75
MEANING = 0.3  # its share of a score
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
    meaning: Floats  # how near it is to the query, from 0 to 1

    def __getitem__(self, chosen: Flags | Integers | slice) -> "Scored":
        return Scored(self.passages[chosen], self.scores[chosen], self.coverage[chosen], self.meaning[chosen])

    @property
    def threads(self) -> Integers:
        return addresses.thread_of(addresses.event_of(self.passages))


def rarity(frequency: int, total: int) -> float:
    return math.log(1 + (max(total, frequency) - frequency + 0.5) / (frequency + 0.5))


def leading(scores: Floats, count: int) -> Integers:
    """Returns the places of the highest scores, with all that tie for the last of them."""
    lowest = np.partition(scores, -count)[-count] if len(scores) > count else 0
    return np.flatnonzero(scores >= lowest)


def kind_weights(passages: Integers, thread_table: ThreadTable) -> Floats:
    kinds = addresses.kind_of(passages)
    weights: Floats = WEIGHT_OF_KIND[kinds]
    titles = np.flatnonzero(kinds == addresses.KIND_CODES["title"])
    # An unnamed thread's title is its first prompt, which is a passage already.
    is_named = thread_table.is_named[addresses.thread_of(addresses.event_of(passages[titles]))]
    weights[titles] = np.where(is_named, NAMED_TITLE_WEIGHT, 0.5)
    return weights * lookup_weights(passages, thread_table)


def lookup_weights(passages: Integers, thread_table: ThreadTable) -> Floats:
    return np.where(thread_table.lookups.hold(addresses.event_of(passages)), LOOKUP_WEIGHT, 1.0)


def score_passages(evidence: list[TermEvidence], thread_table: ThreadTable) -> Scored:
    total = int(thread_table.passages.sum())
    worth = [item.weight * rarity(item.frequency, total) for item in evidence]
    terms = [(item, value) for item, value in zip(evidence, worth, strict=True) if item.is_term]
    passages = postings.union([item.passages for item, _ in terms])
    from_terms = np.zeros(len(passages))
    from_closeness = np.zeros(len(passages))
    for item, value in zip(evidence, worth, strict=True):
        if len(passages):
            places = np.searchsorted(passages, item.passages).clip(max=len(passages) - 1)
            is_found = passages[places] == item.passages
            sums = from_terms if item.is_term else from_closeness
            sums[places[is_found]] += value
    weights = kind_weights(passages, thread_table)
    scores = (from_terms + from_closeness) * BREVITY[addresses.length_of(passages)] * weights
    near = np.zeros(len(passages))
    if len(terms) > 1:
        best = leading(scores, MAX_IN_CONTEXT)
        for item, value in terms:
            near[best] += value * _neighbour_credit(passages[best], item.passages)
    # A term that the archive lacks counts against a match, but for no more than a rare one would.
    whole = sum(min(value, item.weight * rarity(1, total)) for item, value in terms)
    return Scored(passages, scores + near * weights, (from_terms + near) / whole, np.zeros(len(passages)))


def _neighbour_credit(passages: Integers, holders: Integers) -> Floats:
    """Says, for passages that lack a term, how much its nearest occurrence in the thread makes up for that."""
    credit = np.zeros(len(passages))
    if not len(holders):
        return credit
    after = np.searchsorted(holders, passages)
    events = addresses.event_of(passages)
    is_lacking = holders[after.clip(max=len(holders) - 1)] != passages
    for places in (after - 1, after):
        neighbours = holders[places.clip(0, len(holders) - 1)]
        distance = np.abs(addresses.event_of(neighbours) - events).clip(min=1)
        is_same_thread = addresses.thread_of(addresses.event_of(neighbours)) == addresses.thread_of(events)
        worth = NEIGHBOUR_WEIGHT * WEIGHT_OF_KIND[addresses.kind_of(neighbours)] / distance**NEIGHBOUR_FALL
        credit = np.maximum(credit, worth * (is_same_thread & is_lacking))
    return credit


def score_threads(scored: Scored, evidence: list[TermEvidence], thread_table: ThreadTable) -> Floats:
    """Scores each thread key by its best passage, and by BM25 for the thread as one document."""
    scores = np.zeros(thread_table.size)
    np.maximum.at(scores, scored.threads, scored.scores)
    has_passage = scores > 0
    lengths = thread_table.passages
    total = int(lengths.sum())
    relative_length = lengths / max(1.0, total / max(1, int(np.count_nonzero(lengths))))
    damping = SATURATION * (1 - THREAD_LENGTH_PENALTY + THREAD_LENGTH_PENALTY * relative_length.clip(min=1))
    for item in evidence:
        if item.is_term:
            threads = addresses.thread_of(addresses.event_of(item.passages))
            counts = np.bincount(threads, kind_weights(item.passages, thread_table) ** 2, thread_table.size)
            scores += WHOLE_THREAD_WEIGHT * item.weight * rarity(item.frequency, total) * counts / (counts + damping)
    return np.where(has_passage, scores, 0.0)


def with_meaning(scored: Scored, near: Integers, cosines: Floats) -> Scored:
    """Adds the passages that are nearest the query, with their cosines scaled over that list."""
    floor = cosines.min() if len(cosines) >= 20 else 0
    scaled = (cosines - floor) / max(cosines.max(initial=0) - floor, 1e-9)
    near_threads = addresses.thread_of(addresses.event_of(near))
    is_kept = (cosines >= RELATED) | np.isin(near_threads, scored.threads)
    near = near[is_kept]
    cosines = cosines[is_kept]
    scaled = scaled[is_kept]
    passages = np.sort(np.concatenate([scored.passages, near[~np.isin(near, scored.passages)]]), kind="stable")
    merged = Scored(passages, *np.zeros((3, len(passages))))
    old = np.searchsorted(passages, scored.passages)
    new = np.searchsorted(passages, near)
    merged.scores[old] = scored.scores
    merged.coverage[old] = scored.coverage
    merged.meaning[new] = scaled
    merged.coverage[new] = np.maximum(merged.coverage[new], cosines >= PARAPHRASE)
    return merged


def blend(scored: Scored, threads: Floats) -> Floats:
    """Mixes meaning into the passages' scores, and returns the threads' scores with it, on a scale of 0 to 1."""
    nearest = np.zeros(len(threads))
    np.maximum.at(nearest, scored.threads, scored.meaning)
    scored.scores = (1 - MEANING) * scored.scores / (scored.scores.max(initial=0) or 1) + MEANING * scored.meaning
    share = MEANING if nearest.any() else 0
    return (1 - share) * threads / (threads.max() or 1) + share * nearest


def thread_weights(thread_table: ThreadTable) -> Floats:
    """Sub-agents rank below their equals."""
    return np.where(thread_table.is_noise, NOISE_WEIGHT, np.where(thread_table.is_agent, SUB_AGENT_WEIGHT, 1.0))
