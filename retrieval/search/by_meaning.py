"""Brings meaning into a search: passages near the query, and a cross-encoder's opinion of the best ones."""

import re
from pathlib import Path

import numpy as np

from conversations import access
from conversations.models import Passage, addresses
from retrieval.search import loading, note_passages, ranking, tracing
from retrieval.search.arrays import Floats, Integers
from retrieval.search.query import Query
from retrieval.search.ranking import Scored
from retrieval.search.scope import PassageFilter
from retrieval.search.thread_table import ThreadTable
from retrieval.semantic import embedding, encoders, settings, vectors

SHORTLIST = 500
FILTERED_SHORTLIST = 3000
MAX_COMPARED_THREADS = 100  # Within so few, every vector is compared.
BEST_BY_WORDS = 100  # passages that are compared even if the shortlist lacks them
RERANKED = 30
SAMPLED = 100  # passages, to tell what share has vectors
NEARLY_ALL = 0.9  # A live archive always has a few passages waiting.
NAME = re.compile(r"\S*(?:[_./\\\d]|[a-z][A-Z])\S*")

_checked_stores: set[Path] = set()


def applies_to(query: Query, text: str) -> bool:
    """Operators ask for exact words, and a lone identifier has no meaning to a model."""
    chosen = settings.current()
    is_exact = not query.is_plain or any(term.is_prefix for term in query.terms) or NAME.fullmatch(text.strip())
    return not is_exact and chosen.is_on and vectors.path_of(chosen.model).exists()


def embedded(text: str) -> encoders.Vectors:
    encoder = encoders.encoder(settings.current().model)
    tracing.finished("Loading the model")
    vector = encoder.query(text)
    tracing.finished("Embedding the query")
    return vector


def compare(vector: encoders.Vectors, in_scope: PassageFilter, by_words: Scored) -> tuple[Integers, Floats]:
    """Returns the nearest passages and the best by words, in order of address, and their cosines with the query."""
    model = settings.current().model
    threads = np.flatnonzero(in_scope.threads & (in_scope.thread_table.passages > 0)).tolist()
    is_filtered = bool(in_scope.scope.thread_filter or access.current().projects)
    with vectors.opened(model) as store:
        shortlist = None
        if is_filtered and len(threads) <= MAX_COMPARED_THREADS:
            digests = loading.digests_in(threads)
        else:
            shortlist = store.shortlist(vector, FILTERED_SHORTLIST if is_filtered else SHORTLIST)
            best = ranking.best(by_words, BEST_BY_WORDS, in_scope.thread_table)
            digests = loading.digests(shortlist, by_words.passages[best].tolist())
        digests |= note_passages.with_vectors(shortlist)
        passages = in_scope(np.array(sorted(digests), dtype=np.int64))
        similarity = store.similarities(vector, [digests[passage] for passage in passages.tolist()])
    cosines = np.array([similarity.get(digests[passage]) or 0.0 for passage in passages.tolist()])
    related = np.flatnonzero(cosines > 0)
    return passages[related], cosines[related]


def progress_notices() -> list[str]:
    """Says that many vectors are still to be made, but only to a process's first search."""
    model = settings.current().model
    if (path := vectors.path_of(model)) in _checked_stores:
        return []
    _checked_stores.add(path)
    # Digests are hashes, so the lowest are a fair sample.
    sample = list(Passage.objects.order_by("digest").values_list("digest", flat=True).distinct()[:SAMPLED])
    with vectors.opened(model) as store:
        held = store.count_of(sample)
    if held >= NEARLY_ALL * len(sample):
        return []
    return [f"Search by meaning covers about {held / len(sample):.0%} of the archive so far. Keywords cover all of it."]


def rerank(text: str, scored: Scored, threads: Floats, thread_table: ThreadTable) -> dict[int, float]:
    """Reorders the best passages' scores, and their threads', by what a cross-encoder makes of them.

    Returns how relevant it finds each of their events, from 0 to 1.
    """
    best = ranking.best(scored, RERANKED, thread_table)
    texts = embedding.texts_of(scored.passages[best].tolist())
    best = best[np.isin(scored.passages[best], list(texts))]
    if len(best) < 2:
        return {}
    relevance = encoders.reranker(settings.current().reranker).scores(text, list(texts.values()))
    scored.scores[best[np.argsort(-relevance, kind="stable")]] = scored.scores[best]
    shares = (relevance - relevance.min()) / max(float(np.ptp(relevance)), 1e-9)
    boost = np.zeros(len(threads))
    np.maximum.at(boost, scored.threads[best], shares)
    threads *= 1 + 0.4 * boost
    rising = np.argsort(shares)  # An event's best passage comes last, and so stands.
    events = addresses.event_of(scored.passages[best])
    return dict(zip(events[rising].tolist(), shares[rising].tolist(), strict=True))
