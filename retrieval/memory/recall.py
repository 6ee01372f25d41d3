"""Ranks memory by text, meaning, links and recency, and says why each record came up."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from conversations import projects
from conversations.index import fulltext
from conversations.lib.errors import ArchiveError
from conversations.masking import masked, masked_line
from conversations.provider import fingerprint
from retrieval.memory.records import ACTIVE, Memory, Record
from retrieval.memory.request import RecallRequest
from retrieval.search import by_meaning, query, ranking, spelling
from retrieval.search.query import Query, Term
from retrieval.semantic import embedding, encoders, settings, vectors

LINKED = 0.4  # of the score of the record at the other end
LEADERS = 5  # whose links are followed
RECENCY, DAYS_TO_HALF_RECENCY = 0.15, 60
MAX_UNSTORED = 50  # records that are embedded on the spot, because `embed` has not met them yet


@dataclass
class Recalled:
    record: Record
    score: float = 0.0
    why: list[str] = field(default_factory=list)

    def gain(self, score: float, why: str) -> None:
        self.score += score
        self.why.append(why)


def listed(memory: Memory, request: RecallRequest) -> list[Record]:
    return [
        record
        for record in memory.records
        if (request.retired or memory.state_of(record) == ACTIVE)
        and (not request.kind or record.kind in request.kind)
        and (not request.project or projects.concerns(record.project, request.project))
        and (not request.branch or record.branch in ("", request.branch))
    ]


def recall(memory: Memory, request: RecallRequest, *, has_index: bool) -> tuple[list[Recalled], list[str]]:
    """The best first, and notices."""
    # Retired records are matched too: a search for what was decided once should find what took its place.
    ranked = _Ranking(listed(memory, replace(request, retired=True, kind=())), query.parse(request.query))
    wanted = {record.id for record in listed(memory, request)} & ranked.allowed()
    if not request.query.strip() or (ranked.query.excluded and not ranked.query.terms):
        return [Recalled(record, why=["recent"]) for record in memory.records if record.id in wanted], []
    ranked.by_text(lambda word: has_index and fulltext.count(f'"{word}"', most=1) > 0)
    try:
        ranked.by_meaning(request.query)
    except ArchiveError as error:
        ranked.notices.append(masked_line(str(error), 300))
    ranked.by_links(memory)
    ranked.by_recency()
    found = [item for item in ranked.items.values() if item.score and item.record.id in wanted]
    return sorted(found, key=lambda item: -item.score), ranked.notices


@lru_cache(maxsize=4)
def _shelf(texts: tuple[str, ...]) -> fulltext.Shelf:
    return fulltext.Shelf(texts)


class _Ranking:
    def __init__(self, records: list[Record], parsed: Query) -> None:
        self.records, self.query = records, parsed
        self.items = {record.id: Recalled(record) for record in records}
        self.texts = tuple(text for record in records for text in (record.title, _details(record)))
        self.notices: list[str] = []

    def _holders(self, expression: str) -> dict[str, float]:
        places = sorted(_shelf(self.texts).holding(expression), reverse=True)
        return {self.records[place // 2].id: ranking.BODY if place % 2 else 1.0 for place in places}

    def allowed(self) -> set[str]:
        return query.allowed(self.query, set(self.items), lambda term: self._holders(term.expression))

    def by_text(self, is_real_word: Callable[[str], bool]) -> None:
        scores: dict[str, float] = defaultdict(float)
        matched: dict[str, list[str]] = defaultdict(list)
        terms, whole = [self._mended(term, is_real_word) for term in self.query.terms], 0.0
        for term in terms:
            holders = self._holders(term.expression)
            whole += (worth := term.weight * ranking.rarity(max(1, len(holders)), len(self.records)))
            for key, share in holders.items():
                scores[key] += worth * share
                matched[key].append(term.text)
        for expression, weight, _ in replace(self.query, terms=terms).closeness():
            for key, share in self._holders(expression).items():
                scores[key] *= 1 + weight * share / len(terms)
        for key, score in scores.items():
            if score:
                words = masked_line(", ".join(matched[key]), 80)
                self.items[key].gain((1 - ranking.MEANING) * score / whole, f"text: {words}")

    def _mended(self, term: Term, is_real_word: Callable[[str], bool]) -> Term:
        word = term.word
        if term.is_quoted or not word.isalpha() or len(word) < spelling.MIN_LETTERS or self._holders(term.expression):
            return term
        if is_real_word(word):
            return term  # Memory has too few words of its own to tell a typo by.
        known = sorted(set(re.findall(r"[^\W\d_]+", " ".join(map(masked, self.texts)).lower())))
        completions = [other for other in known if other.startswith(word)]
        for other in completions or [other for _, other in spelling.close_to(word, known)]:
            self.notices.append(f"Searched for {masked_line(other, 40)!r} in place of {masked_line(term.text, 40)!r}.")
            return replace(term, text=other, spellings=((other,),), is_prefix=False)
        return term

    def by_meaning(self, text: str) -> None:
        if not (self.records and by_meaning.applies_to(self.query, text)):
            return
        model = settings.current().model
        encoder, texts = encoders.encoder(model), [embedding.text_of(record) for record in self.records]
        vector = encoder.query(text)
        with vectors.opened(model) as store:
            cosines = store.similarities(vector, list(map(fingerprint, texts)))
        if new := [text for text in texts if fingerprint(text) not in cosines][:MAX_UNSTORED]:
            rows = encoder.passages(new)
            fresh = rows @ vector / np.linalg.norm(rows, axis=1) / np.linalg.norm(vector)
            cosines |= zip(map(fingerprint, new), fresh.tolist(), strict=True)
        for record, own in zip(self.records, texts, strict=True):
            if (cosine := cosines.get(fingerprint(own)) or 0) >= ranking.RELATED:
                share = ranking.MEANING * cosine / ranking.PARAPHRASE
                self.items[record.id].gain(share, f"meaning: {cosine:.2f}")

    def by_links(self, memory: Memory) -> None:
        best = sorted((item for item in self.items.values() if item.score), key=lambda item: -item.score)[:LEADERS]
        for record, score in [(item.record, item.score) for item in best]:
            for link in memory.links_of(record):
                other = link.source if link.target == record.id else link.target
                if other in self.items:
                    is_successor = link.relation == "supersedes" and link.source == other
                    phrase = f"link: {link.source} {link.relation} {link.target}".replace(other, "this")
                    self.items[other].gain(score * (1 if is_successor else LINKED), phrase)

    def by_recency(self) -> None:
        for item in self.items.values():
            days = max(0, (datetime.now(UTC) - item.record.updated).days)
            item.score *= 1 + RECENCY * 0.5 ** (days / DAYS_TO_HALF_RECENCY)
            item.why += ["recent"] * (days < 7)


def _details(record: Record) -> str:
    return "\n".join([record.body, *(str(file.get("path")).removeprefix(record.project) for file in record.files)])
