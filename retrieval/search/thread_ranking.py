"""Scores threads from their scored passages. docs/search.md explains the recipe.

A thread that settled a matter shows it in several ways at once, and one that only mentions it does not.
"""

import numpy as np
from django.db import connection

from conversations.models import addresses
from retrieval.search import arrays, ranking, tracing
from retrieval.search.arrays import Flags, Floats
from retrieval.search.ranking import Scored, TermEvidence
from retrieval.search.thread_table import ThreadTable

# What each sign is worth, beside the thread's score for the query's words.
NEAREST_PASSAGE = 0.5
AGREEMENT = 0.6
NEAREST_CONCLUSION = 0.5
SAID_AND_DONE = 1.0
TYPED = 0.1
# These two are added when the query asks what the user said.
TYPED_IF_ASKED_FOR = 0.2
NEAREST_TYPED_IF_ASKED_FOR = 0.5

WHOLE_THREAD_WEIGHT = 0.6
SATURATION = 1.2
THREAD_LENGTH_PENALTY = 0.75
LONG_THREAD = 100  # passages
LONG_THREAD_FALL = 0.05
SUB_AGENT_WEIGHT = 0.85
NOISE_WEIGHT = 0.5
MAX_TYPED_CHARACTERS = 600  # A longer prompt is mostly pasted: a plan, a log or a review.
IS_TOOL = np.array([kind in ("tool", "tool_result") for kind in addresses.KINDS])
# Of some replies, those that follow some work, and after which the agent stopped.
CONCLUSIONS = """
    WITH work AS NOT MATERIALIZED (
        SELECT id FROM conversations_event WHERE kind IN ('assistant', 'thinking', 'tool', 'tool_result'))
    SELECT value FROM json_each(?) AS reply
    WHERE EXISTS (SELECT 1 FROM work WHERE work.id = reply.value - 1)
    AND NOT EXISTS (SELECT 1 FROM work WHERE work.id = reply.value + 1)"""


class ThreadRanker:
    """Each score is an array by thread key."""

    def __init__(self, scored: Scored, evidence: list[TermEvidence], thread_table: ThreadTable) -> None:
        self.scored = scored
        self.terms = [item for item in evidence if item.is_term]
        self.thread_table = thread_table
        self.starts = np.flatnonzero(arrays.starts_run(scored.threads))  # of each thread's passages
        self.threads = scored.threads[self.starts]
        self.kinds = addresses.kind_of(scored.passages)
        self.shares = scored.scores / (scored.scores.max(initial=0) or 1)

    def scores(self, *, wants_own_words: bool) -> Floats:
        """Returns scores on a scale of 0 to 1."""
        is_typed = self._is_typed()
        best_typed = self._best(self.shares, is_typed)
        nearest_conclusion = self._best(self.scored.meaning, self._is_near_conclusion())
        signs = {
            "The query's words": self._words(),
            "Both said and done": SAID_AND_DONE * self._said_and_done(),
            "Typed by the user": TYPED * best_typed,
            "A passage near in meaning": NEAREST_PASSAGE * self._best(self.scored.meaning),
            "A conclusion near in meaning": NEAREST_CONCLUSION * nearest_conclusion,
            "Words and meaning agree": AGREEMENT * self._best(self.shares * self.scored.similarity),
        }
        if wants_own_words:
            nearest_typed = self._best(self.scored.meaning, is_typed)
            signs["The user's own words, as asked"] = TYPED_IF_ASKED_FOR * best_typed
            signs["The user's own meaning, as asked"] = NEAREST_TYPED_IF_ASKED_FOR * nearest_typed
        weights = self._weights()
        if trace := tracing.current():
            trace.signs = signs
            trace.weights = weights
        scores: Floats = sum(signs.values()) * weights
        return scores / float(scores.max() or 1)

    def _best(self, values: Floats, chosen: Flags | None = None) -> Floats:
        """Returns the highest value among each thread's chosen passages."""
        best = np.zeros(self.thread_table.size)
        if values.any():  # Without meaning, most signs are all zeros.
            highest = np.maximum.reduceat(values if chosen is None else values * chosen, self.starts)
            best[self.threads] = np.maximum(highest, 0)
        return best

    def _words(self) -> Floats:
        """Adds BM25, for the thread as one document, to the score of its best passage."""
        table = self.thread_table
        scores = self._best(self.scored.scores)
        has_passage = scores > 0
        total = int(table.passages.sum())
        relative_length = table.passages / max(1.0, total / max(1, int(np.count_nonzero(table.passages))))
        damping = SATURATION * (1 - THREAD_LENGTH_PENALTY + THREAD_LENGTH_PENALTY * relative_length.clip(min=1))
        for item in self.terms:
            threads = item.passages >> addresses.THREAD_SHIFT
            counts = np.bincount(threads, ranking.kind_weights(item.passages, table) ** 2, table.size)
            worth = WHOLE_THREAD_WEIGHT * item.weight * ranking.rarity(item.frequency, total)
            scores += worth * counts / (counts + damping)
        scores[~has_passage] = 0
        return scores / float(scores.max() or 1)

    def _said_and_done(self) -> Floats:
        """Rewards a match in both prose and tool traffic: there the work was done, and not just talked of."""
        is_tool = IS_TOOL[self.kinds]
        return np.minimum(self._best(self.shares, is_tool), self._best(self.shares, ~is_tool))

    def _is_typed(self) -> Flags:
        passages = self.scored.passages
        longest = np.searchsorted(addresses.LENGTHS, MAX_TYPED_CHARACTERS)
        is_short = (addresses.piece_of(passages) == 0) & (addresses.length_of(passages) < longest)
        is_typed: Flags = is_short & (self.kinds == addresses.KIND_CODES["user"])
        return is_typed

    def _is_near_conclusion(self) -> Flags:
        """Marks, of the passages near in meaning, those in a reply that ends a turn of work."""
        is_near_reply: Flags = (self.scored.meaning > 0) & (self.kinds == addresses.KIND_CODES["assistant"])
        if not is_near_reply.any():
            return is_near_reply
        events = addresses.event_of(self.scored.passages)
        rows = connection.connection.execute(CONCLUSIONS, [str(events.compress(is_near_reply).tolist())])
        return np.isin(events, [event for (event,) in rows])

    def _weights(self) -> Floats:
        """Sub-agents rank below their equals. So does a long thread, which has more chances to match by accident."""
        table = self.thread_table
        standing = np.where(table.is_noise, NOISE_WEIGHT, np.where(table.is_agent, SUB_AGENT_WEIGHT, 1.0))
        return np.asarray(standing / (table.passages / LONG_THREAD).clip(min=1) ** LONG_THREAD_FALL)
