"""Judges whether the thread that ranks first answers a prompt. Ranking alone finds a best thread even when none does.

Nothing here depends on how rare a word is, so it holds for a history of two sessions as for one of thousands.
"""

from dataclasses import dataclass, replace

import numpy as np

from conversations.lib.errors import ArchiveError
from conversations.models import Event, addresses
from retrieval.hooks.subjects import Subject
from retrieval.search import by_meaning
from retrieval.search.matching import Matcher, Matches
from retrieval.semantic import settings

MAX_LEAD = 0.25  # Beyond this, a lead shows only that the history is small.
NEUTRAL_COSINE = 0.5
MEANING_WEIGHT = 2


@dataclass(frozen=True)
class Confidence:
    words: float  # the share of the subject's words that stand together in the thread
    lead: float  # over the next thread
    meaning: float  # above zero if a passage is near the subject, below if none is, and zero if that is not known

    @property
    def total(self) -> float:
        return self.words + self.lead + self.meaning

    def __str__(self) -> str:
        return f"{self.total:.2f} (words {self.words:.2f}, lead {self.lead:.2f}, meaning {self.meaning:+.2f})"


def judge(subject: Subject, matcher: Matcher, matches: Matches) -> Confidence:
    thread = int(matches.threads.argmax())
    runner_up = np.delete(matches.threads, thread).max(initial=0)
    lead = float(1 - runner_up / matches.threads[thread])
    meaning = _meaning(subject, matcher, matches, thread)
    if not subject.is_question:
        # An order is near in meaning to every earlier order of its kind, and those answer nothing.
        meaning = min(meaning, 0)
    return Confidence(_words_together(subject, matcher, thread), min(lead, MAX_LEAD), meaning)


def _words_together(subject: Subject, matcher: Matcher, thread: int) -> float:
    """Averages the best passage's share of the words and the best turn's."""
    terms = subject.query.terms
    everywhere = (matcher.in_scope(matcher.lists.whole(term)) for term in terms)
    holders = [found.compress(addresses.thread_of(addresses.event_of(found)) == thread) for found in everywhere]
    passages = np.unique(np.concatenate(holders))
    events = addresses.event_of(passages)
    prompts = sorted(Event.objects.filter(thread=thread, opens_turn=True).values_list("pk", flat=True))
    turns = np.searchsorted(prompts, events, side="right")
    opens_turn = np.isin(events, prompts) & (addresses.piece_of(passages) == 0)

    in_passage = np.zeros(len(passages))
    in_turn = np.zeros(len(passages))
    for term, found in zip(terms, holders, strict=True):
        holds = np.isin(passages, found)
        # A reply seldom repeats the words of its prompt, but it is about them.
        follows_prompt = np.isin(turns, turns[holds & opens_turn])
        in_passage[holds | follows_prompt] += term.weight
        in_turn[np.isin(turns, turns[holds])] += term.weight
    whole = sum(term.weight for term in terms)
    return float(in_passage.max(initial=0) + in_turn.max(initial=0)) / 2 / whole


def _meaning(subject: Subject, matcher: Matcher, matches: Matches, thread: int) -> float:
    # Each model has its own scale of cosines, and only the default's is known.
    if settings.current().model != settings.DEFAULT_MODEL or not by_meaning.applies_to(subject.query, subject.text):
        return 0
    in_thread = replace(matcher.in_scope, threads=np.arange(len(matches.threads)) == thread)
    try:
        _, cosines = by_meaning.compare(matcher.vector_of(subject.text), in_thread, matches.scored)
    except ArchiveError:
        return 0
    return MEANING_WEIGHT * (float(cosines.max()) - NEUTRAL_COSINE) if len(cosines) else 0
