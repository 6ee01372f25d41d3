"""From a query to scored passages and threads."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from conversations.lib.errors import ArchiveError
from conversations.masking import masked_line
from conversations.models import addresses
from retrieval.search import by_meaning, highlights, postings, ranking, replays, spelling, times, tracing
from retrieval.search.arrays import Floats, Integers
from retrieval.search.pruning import CommonTermPruner
from retrieval.search.query import Query, Term, asks_for_own_words, split_words
from retrieval.search.ranking import Scored, TermEvidence
from retrieval.search.scope import Scope
from retrieval.search.thread_ranking import ThreadRanker
from retrieval.search.thread_table import ThreadTable
from retrieval.semantic import settings

DATE_BOOST = 0.6
DATE_WORD_WEIGHT = 0.3
DAYS_TO_HALF_BOOST = 5  # People speak of a day's events for some days afterwards.


@dataclass
class Matches:
    scored: Scored
    threads: Floats  # scores by thread key; 0 for no match
    highlight: highlights.Highlighter
    thread_table: ThreadTable
    notices: list[str] = field(default_factory=list)
    term_worth: list[float] = field(default_factory=lambda: [1.0])  # of each term, as `highlight` numbers them
    term_words: list[str] = field(default_factory=list)  # likewise, unless the query is a substring
    absent: list[str] = field(default_factory=list)  # terms that the archive does not hold
    relevance: dict[int, float] = field(default_factory=dict)  # from 0 to 1, of the events that a reranker has read
    wants_all_terms: bool = True  # False if the query offers alternatives
    is_by_id: bool = False
    is_partial: bool = False  # Passages with nothing but common words were left out.


class Matcher:
    def __init__(self, scope: Scope, thread_table: ThreadTable) -> None:
        self.scope = scope
        self.thread_table = thread_table
        self.in_scope = scope.passage_filter(thread_table)
        self.lists = postings.TermLists()
        self.vector_of = cache(by_meaning.embedded)  # A hook compares its prompt twice.

    def by_scanning(self) -> Matches:
        request = self.scope.request
        needle = request.query if request.match == "substring" else ""
        if re.fullmatch(r'"[^"]+"', needle):
            needle = needle[1:-1]
        highlight = highlights.Substring(needle or request.startswith)
        lower = (needle or request.startswith).lower()
        threads = self.scope.threads().order_by("-updated_at", "uid")
        if needle:
            found, is_cut = postings.scan(threads, lambda text: text.lower().find(lower))
        else:
            found, is_cut = postings.scan(threads, lambda text: 0 if highlight.pattern.match(text) else -1)
        tracing.finished("Scanning the text")
        evidence = [TermEvidence(self.in_scope(found), len(found))]
        matches = self._ranked(ranking.score_passages(evidence, self.thread_table), evidence, highlight)
        if is_cut:
            matches.notices.append("Time ran out, so older threads were not searched. Add a filter such as `until`.")
        return matches

    def by_terms(self, query: Query) -> Matches:
        notices = []
        absent = []
        named_time = times.named_in(self.scope.request.query)
        date_words = set(split_words(named_time.text)) if named_time else set()
        has_topic = any(not date_words.issuperset(term.spellings[0]) for term in query.terms)
        has_parts = any(term.weight < 1 for term in query.terms)
        mended: dict[Term, Term] = {}
        for term in query.terms:
            if term.word in date_words and len(term.word) <= 2 and not term.is_quoted and has_topic:
                continue  # A day of the month, as a word, matches any number.
            mended[term] = spelling.completed(term)
            if date_words.issuperset(term.spellings[0]) and not term.is_quoted:
                mended[term] = replace(term, weight=DATE_WORD_WEIGHT if self.lists.is_held(term) else 0.01)
            elif term.weight == 1 and not self.lists.is_held(mended[term]):
                if correction := spelling.corrected(term):
                    mended[term] = correction
                    notices.append(
                        f"Searched for {masked_line(correction.text, 40)!r} in place of {masked_line(term.text, 40)!r}."
                    )
                elif not has_parts or term.word:
                    absent.append(term.text)
        tracing.finished("Looking up and mending words")
        text = self._text_for_meaning(query, mended)
        query = replace(query, terms=list(dict.fromkeys(mended.values()))).with_light_framing()
        self._apply_operators([[mended.get(term, term) for term in terms] for terms in query.required], query.excluded)
        may_prune = self.scope.is_plain and query.is_plain and not named_time
        evidence, is_partial = self._evidence(query, may_prune=may_prune)
        must_hold = [self.lists.whole(term) for terms in query.required for term in terms if term.is_quoted]
        tracing.finished("Reading the word index")
        scored = ranking.score_passages(evidence, self.thread_table)
        if must_hold:
            # The hit that is shown should be the one with the phrase in it.
            scored.scores[~np.isin(scored.passages, np.concatenate(must_hold))] *= 0.3
        tracing.finished("Scoring passages")
        if text:
            with _unless_model_fails(notices):
                scored = self._with_meaning(scored, text)
                notices += by_meaning.progress_notices()
            tracing.finished("Comparing vectors")
        matches = self._ranked(scored, evidence, highlights.Words(query.terms))
        tracing.finished("Ranking threads")
        if text and settings.current().reranker:
            with _unless_model_fails(notices):
                matches.relevance = by_meaning.rerank(text, matches.scored, matches.threads, self.thread_table)
            tracing.finished("Reranking")
        if named_time:
            matches.threads *= 1 + DATE_BOOST * self._timeliness(named_time.periods)
        matches.notices = notices
        matches.absent = absent
        matches.term_worth = self._worth_of_terms(evidence)
        matches.term_words = [term.text.lower() for term in query.terms]
        matches.wants_all_terms = not query.has_alternatives
        matches.is_partial = is_partial
        if trace := tracing.current():
            trace.term_worth = list(zip(matches.term_words, matches.term_worth, strict=True))
            trace.term_passages = [item.passages for item in evidence if item.is_term]
        return matches

    def _evidence(self, query: Query, *, may_prune: bool) -> tuple[list[TermEvidence], bool]:
        """Returns the passages of each term, and whether some matches were left unread."""
        if may_prune and all(len(term.windows()) == 1 for term in query.terms):
            pruner = CommonTermPruner(query, self.lists)
            evidence = pruner.evidence()
            return [replace(item, passages=self.in_scope(item.passages)) for item in evidence], pruner.is_partial
        evidence = []
        for term in query.terms:
            found = self.lists.whole(term)
            evidence.append(TermEvidence(self.in_scope(found), len(found), term.weight))
        if any(len(item.passages) for item in evidence):
            for close in query.closeness():
                found = postings.matching(close.expression)
                evidence.append(TermEvidence(found, len(found), close.weight, is_term=False))
        return evidence, False

    def _worth_of_terms(self, evidence: list[TermEvidence]) -> list[float]:
        total = int(self.thread_table.passages.sum())
        return [item.weight * ranking.rarity(max(item.frequency, 1), total) for item in evidence if item.is_term]

    def _text_for_meaning(self, query: Query, mended: dict[Term, Term]) -> str:
        """Returns the query with its typos mended, if meaning has a part in this search."""
        request = self.scope.request
        if request.sort != "relevance" or request.output == "count" or not by_meaning.applies_to(query, request.query):
            return ""
        text = request.query
        for typed, term in mended.items():
            if not term.is_prefix:
                text = text.replace(typed.text, term.text)
        return text

    def threads_holding(self, terms: list[Term]) -> Integers:
        found = np.concatenate([self.in_scope(self.lists.whole(spelling.completed(term))) for term in terms])
        return np.unique(addresses.thread_of(addresses.event_of(found)))

    def _apply_operators(self, required: list[list[Term]], excluded: list[Term]) -> None:
        """Results are threads, so the operators choose among threads."""
        allowed = self.in_scope.threads
        for terms in required:
            allowed &= np.isin(np.arange(len(allowed)), self.threads_holding(terms))
        if excluded:
            allowed[self.threads_holding(excluded)] = False

    def _with_meaning(self, scored: Scored, text: str) -> Scored:
        scored = ranking.with_meaning(scored, *by_meaning.compare(self.vector_of(text), self.in_scope, scored))
        scored.meaning *= ranking.lookup_weights(scored.passages, self.thread_table)
        return scored

    def _ranked(self, scored: Scored, evidence: list[TermEvidence], highlight: highlights.Highlighter) -> Matches:
        scored = replays.without_replays(scored, self.thread_table)
        ranker = ThreadRanker(scored, evidence, self.thread_table)
        threads = ranker.scores(wants_own_words=asks_for_own_words(self.scope.request.query))
        return Matches(ranking.blended(scored), threads, highlight, self.thread_table)

    def _timeliness(self, periods: list[times.Period]) -> Floats:
        """Gives each thread key 1 if it was active at the time, and less the further off it is."""
        best = np.zeros(self.thread_table.size)
        for start, end in periods:
            days_after = (self.thread_table.started - end.timestamp()).clip(min=0) / 86400
            days_before = (start.timestamp() - self.thread_table.updated).clip(min=0) / 86400
            best = np.maximum(best, 0.5 ** (days_after / DAYS_TO_HALF_BOOST + days_before))
        return best


@contextmanager
def _unless_model_fails(notices: list[str]) -> Iterator[None]:
    try:
        yield
    except ArchiveError as error:
        notices.append(masked_line(str(error), 300))
