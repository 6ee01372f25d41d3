"""Ranks memories by text, meaning, links and recency, and says why each came up."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

from conversations.index import fulltext
from conversations.lib.errors import ArchiveError
from conversations.masking import masked, masked_line
from conversations.models import Memory
from conversations.models.journal import JournalPassage
from retrieval.memory import lookup
from retrieval.memory.projector import PASSAGE_KINDS, TITLE_PASSAGE
from retrieval.memory.request import RecallRequest
from retrieval.search import by_meaning, query, ranking, spelling
from retrieval.search.query import Query, Term
from retrieval.semantic import encoders, settings, vectors

LINKED_SHARE = 0.4  # of the score of the memory at the other end
LEADERS = 5  # the best results, whose links are followed
RECENCY_BONUS = 0.15
DAYS_TO_HALF_BONUS = 60
RECENT_DAYS = 7
MAX_UNSTORED = 50  # memories that are embedded on the spot, because `embed` has not met them yet
WORD = re.compile(r"[^\W\d_]+")


@dataclass
class ScoredMemory:
    memory: Memory
    score: float = 0.0
    why: list[str] = field(default_factory=list)

    def gain(self, score: float, why: str) -> None:
        self.score += score
        self.why.append(why)


def recall(request: RecallRequest) -> tuple[list[ScoredMemory], list[str]]:
    """Returns the results, the best first, and notices for the user. The caller holds `index.reading`."""
    parsed = query.parse(request.query)
    # Retired memories are matched too: a search for what was decided once should find what took its place.
    scorer = _Scorer(lookup.matching(replace(request, retired=True, kind=())), parsed)
    allowed = scorer.allowed_by_operators()
    wanted = [memory for memory in lookup.matching(request) if memory.id in allowed]
    only_excludes = parsed.excluded and not parsed.terms
    if only_excludes or not request.query.strip():
        return [ScoredMemory(memory, why=["recent"]) for memory in wanted], []

    scorer.score_text()
    try:
        scorer.score_meaning(request.query)
    except ArchiveError as error:
        scorer.notices.append(masked_line(str(error), 300))
    scorer.score_links()
    scorer.score_recency()
    wanted_ids = {memory.id for memory in wanted}
    return [result for result in scorer.best_first() if result.memory.id in wanted_ids], scorer.notices


class _Scorer:
    def __init__(self, candidates: list[Memory], parsed: Query) -> None:
        self.query = parsed
        self.results = {memory.id: ScoredMemory(memory) for memory in candidates}
        self.passages = lookup.rows(JournalPassage).filter(kind__in=PASSAGE_KINDS)
        self.notices: list[str] = []

    def best_first(self) -> list[ScoredMemory]:
        scored = [result for result in self.results.values() if result.score]
        return sorted(scored, key=lambda result: -result.score)

    def allowed_by_operators(self) -> set[str]:
        return query.allowed(self.query, set(self.results), lambda term: self._holders(term.expression))

    def score_text(self) -> None:
        terms = [self._corrected(term) for term in self.query.terms]
        scores: dict[str, float] = defaultdict(float)
        matched_words: dict[str, list[str]] = defaultdict(list)
        best_possible = 0.0
        for term in terms:
            holders = self._holders(term.expression)
            worth = term.weight * ranking.rarity(max(1, len(holders)), len(self.results))
            best_possible += worth
            for memory_id, share in holders.items():
                scores[memory_id] += worth * share
                matched_words[memory_id].append(term.text)
        for close in replace(self.query, terms=terms).closeness():
            for memory_id, share in self._holders(close.expression).items():
                scores[memory_id] *= 1 + close.weight * share / len(terms)
        for memory_id, score in scores.items():
            if score:
                words = masked_line(", ".join(matched_words[memory_id]), 80)
                self.results[memory_id].gain((1 - ranking.MEANING) * score / best_possible, f"text: {words}")

    def score_meaning(self, text: str) -> None:
        if not (self.results and by_meaning.applies_to(self.query, text)):
            return
        by_memory = {passage.key: passage for passage in self.passages.filter(kind=TITLE_PASSAGE)}
        passages = [by_memory[memory_id] for memory_id in self.results]
        for passage, cosine in zip(passages, _cosines(text, passages), strict=True):
            if cosine >= ranking.RELATED:
                self.results[passage.key].gain(ranking.MEANING * cosine / ranking.PARAPHRASE, f"meaning: {cosine:.2f}")

    def score_links(self) -> None:
        # Taken first, so that what one leader gains from another is not passed on.
        leaders = {result.memory.id: result.score for result in self.best_first()[:LEADERS]}
        for leader, score in leaders.items():
            for link in lookup.links_of(leader):
                other = link.source_id if link.target_id == leader else link.target_id
                if other not in self.results:
                    continue
                is_successor = link.relation == "supersedes" and link.source_id == other
                share = 1 if is_successor else LINKED_SHARE
                phrase = f"{link.source_id} {link.relation} {link.target_id}".replace(other, "this")
                self.results[other].gain(score * share, f"link: {phrase}")
            for heir in lookup.later_successors(leader) & self.results.keys():
                self.results[heir].gain(score, f"link: this supersedes a successor of {leader}")

    def score_recency(self) -> None:
        for result in self.best_first():
            days = max(0, (datetime.now(UTC) - lookup.changed_at(result.memory)).days)
            result.score *= 1 + RECENCY_BONUS * 0.5 ** (days / DAYS_TO_HALF_BONUS)
            if days < RECENT_DAYS:
                result.why.append("recent")

    def _holders(self, expression: str) -> dict[str, float]:
        """Returns the candidates that match, each with what the match counts for: all of it in a title."""
        shares: dict[str, float] = {}
        matches = self.passages.filter(pk__in=fulltext.journal_matches(expression))
        for memory_id, kind in matches.values_list("key", "kind"):
            if memory_id not in self.results:
                continue
            if kind == TITLE_PASSAGE:
                shares[memory_id] = 1.0
            else:
                shares.setdefault(memory_id, ranking.BODY)
        return shares

    def _corrected(self, term: Term) -> Term:
        """Completes or respells a word that nothing holds, from the candidates' own words."""
        word = term.word
        if not self.results or term.is_quoted or not word.isalpha() or len(word) < spelling.MIN_LETTERS:
            return term
        # Memory has too few words of its own to tell a typo by, so the threads are asked as well.
        if self._holders(term.expression) or fulltext.count(f'"{word}"', most=1):
            return term
        known = self._vocabulary()
        completions = [other for other in known if other.startswith(word)]
        corrections = completions or [other for _, other in spelling.close_to(word, known)]
        if not corrections:
            return term
        chosen = corrections[0]
        self.notices.append(f"Searched for {masked_line(chosen, 40)!r} in place of {masked_line(term.text, 40)!r}.")
        return replace(term, text=chosen, spellings=((chosen,),), is_prefix=False)

    def _vocabulary(self) -> list[str]:
        """The words come from masked text, or a correction could spell out a secret."""
        words = set()
        for memory_id, text in self.passages.values_list("key", "text"):
            if memory_id in self.results:
                words.update(WORD.findall(masked(text).lower()))
        return sorted(words)


def _cosines(text: str, passages: list[JournalPassage]) -> list[float]:
    """Says how near each passage is to the text in meaning, or 0 for one that has no vector."""
    model = settings.current().model
    encoder = encoders.encoder(model)
    vector = encoder.query(text)
    digests = [passage.digest or 0 for passage in passages]
    with vectors.opened(model) as store:
        cosines = store.similarities(vector, digests)
    texts = {digest: passage.embedded_text for digest, passage in zip(digests, passages, strict=True)}
    unstored = [digest for digest in texts if digest not in cosines][:MAX_UNSTORED]
    if unstored:
        rows = encoder.passages([texts[digest] for digest in unstored])
        fresh = rows @ vector / np.linalg.norm(rows, axis=1) / np.linalg.norm(vector)
        cosines |= zip(unstored, fresh.tolist(), strict=True)
    return [cosines.get(digest) or 0 for digest in digests]
