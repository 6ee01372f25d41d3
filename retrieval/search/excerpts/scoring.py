"""Gives each excerpt points for how likely it is to answer the query.

An answer seldom repeats the question's words. So where an excerpt stands counts for more than what it holds.
"""

import math
import re
from collections.abc import Iterator

from conversations.index import passages
from conversations.models import Event
from retrieval.search.excerpts import cutting
from retrieval.search.excerpts.excerpt import Excerpt
from retrieval.search.excerpts.sources import MatchedPassage, Source
from retrieval.search.matching import Matches

# Points for a share, from 0 to 1, of the query's weight:
OWN_WORDS = 4.0
WORDS_JUST_BEFORE = 2.0  # A heading or a lead-in names the subject, and what follows it does not.
PROMPT_WORDS = 2.0
# Points for a share of the best score that ranking gave:
PASSAGE = 2.0
TURN = 3.0
MEANING = 1.0
THREAD = 3.0  # for the logarithm of the share
RERANKER = 4.0  # between the event that a reranker finds the most relevant, and the least
# Points for what it is:
CONCLUSION = 1.5
KIND_POINTS = {"user": 1.5, "thinking": -1.0, "tool": -2.0, "tool_result": -2.0, "system": -2.0}
COMMAND = 0.5
OWN_PROMPT = 2.0  # more, for a prompt, if the question is about what the user said
SUBSTANCE = 2.0  # for being long enough to say something. A prompt says it in few words, and always has these.
SUBSTANTIAL_CHARACTERS = 250
# People and agents say the main thing first. The loss grows with the logarithm of the thousands of characters before.
DEPTH = -3.5
DEEPEST = 4000
OPENING_CHARACTERS = 1200  # So much of a message's start may be shown, wherever the message matched.
ABOUT_THE_USER = re.compile(r"\b(?:(?:did|do|have) I|I (?:said|told|asked|wanted|decided))\b", re.IGNORECASE)


class Scorer:
    def __init__(self, matches: Matches, query: str) -> None:
        self.is_about_the_user = bool(ABOUT_THE_USER.search(query))
        self.matches = matches
        self.best_passage = float(matches.scored.scores.max()) or 1.0
        self.best_thread = float(matches.threads.max())
        self.whole_worth = sum(matches.term_worth)
        self.prompt_coverages: dict[int, float] = {}

    def excerpts(self, source: Source) -> Iterator[Excerpt]:
        event = source.event
        spans = passages.spans(event.text, event.kind)
        matched = {spans[min(passage.piece, len(spans) - 1)]: passage for passage in source.passages}
        event_points = self._event_points(source)
        for stretch in _stretches(event, list(matched)):
            terms_before: set[int] = set()
            for start, end, terms in self._cut(event.text, *stretch):
                middle = (start + end) // 2
                around = [passage for (first, last), passage in matched.items() if first <= middle < last]
                coverage = self._coverage(terms)
                score = (
                    event_points
                    + OWN_WORDS * coverage
                    + WORDS_JUST_BEFORE * self._coverage(terms_before - terms)
                    + max(map(self._passage_points, around), default=0.0)
                    + SUBSTANCE * (1 if event.opens_turn else min(1, (end - start) / SUBSTANTIAL_CHARACTERS))
                    + DEPTH * math.log1p(min(start, DEEPEST) / 1000)
                )
                if terms or (event.kind in passages.PROSE_KINDS and event.text[start:end].strip()):
                    yield Excerpt(event, start, end, score, coverage)
                terms_before = terms

    def _cut(self, text: str, stretch_start: int, stretch_end: int) -> Iterator[tuple[int, int, set[int]]]:
        """Yields the start, the end and the terms of each excerpt."""
        found = self.matches.highlight.every_span(text[stretch_start:stretch_end])
        places = [(stretch_start + match.start, match.term) for match in found]
        for start, end in cutting.spans(text, stretch_start, stretch_end):
            yield start, end, {term for place, term in places if start <= place < end}

    def _coverage(self, terms: set[int]) -> float:
        return sum(self.matches.term_worth[term] for term in terms) / self.whole_worth

    def _passage_points(self, passage: MatchedPassage) -> float:
        return PASSAGE * passage.score / self.best_passage + MEANING * passage.meaning

    def _event_points(self, source: Source) -> float:
        thread_share = float(self.matches.threads[source.event.thread_id]) / self.best_thread
        turn_share = source.best_of_turn.score / self.best_passage
        points = _kind_points(source) + THREAD * math.log(thread_share) + TURN * turn_share
        # An event that no reranker has read stands in the middle.
        points += RERANKER * (self.matches.relevance.get(source.event.pk, 0.5) - 0.5)
        if self.is_about_the_user and source.event.kind == "user":
            points += OWN_PROMPT
        if source.prompt and source.prompt != source.event:
            points += PROMPT_WORDS * self._prompt_coverage(source.prompt)
        return points

    def _prompt_coverage(self, prompt: Event) -> float:
        if prompt.pk not in self.prompt_coverages:
            found = self.matches.highlight.every_span(prompt.text[: passages.PROSE_CHARACTERS])
            self.prompt_coverages[prompt.pk] = self._coverage({match.term for match in found})
        return self.prompt_coverages[prompt.pk]


def _kind_points(source: Source) -> float:
    if source.is_conclusion:
        return CONCLUSION
    if source.is_command:
        return COMMAND
    return KIND_POINTS.get(source.event.kind, 0.0)


def _stretches(event: Event, matched: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Returns the parts of an event that are worth cutting, in order and without overlaps."""
    if event.kind in passages.PROSE_KINDS:
        matched = [(0, min(len(event.text), OPENING_CHARACTERS)), *matched]
    stretches: list[tuple[int, int]] = []
    for start, end in sorted(cutting.whole_lines(event.text, *span) for span in matched):
        if stretches and start <= stretches[-1][1]:
            stretches[-1] = (stretches[-1][0], max(end, stretches[-1][1]))
        else:
            stretches.append((start, end))
    return stretches
