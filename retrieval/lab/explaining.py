"""Takes apart the scores of a search's results."""

from dataclasses import dataclass

import numpy as np
from django.utils.safestring import SafeString

from conversations.models import Thread, addresses
from retrieval import markup
from retrieval.search import answer, tracing
from retrieval.search.request import SearchRequest
from retrieval.search.results import ResultPage, ThreadResult

SNIPPET_WIDTH = 200


@dataclass(frozen=True)
class Sign:
    name: str
    points: float  # its part of the thread's score


@dataclass(frozen=True)
class TermCount:
    word: str
    passages: int


@dataclass(frozen=True)
class ExplainedResult:
    rank: int
    thread: Thread
    score: float
    signs: list[Sign]  # They add up to the score.
    weight: float  # for a sub-agent, noise or length. The signs have been multiplied by it.
    terms: list[TermCount]
    event_number: int | None
    snippet: SafeString


@dataclass(frozen=True)
class Explanation:
    total: int
    notices: list[str]
    term_worth: list[tuple[str, float]]
    results: list[ExplainedResult]


def explain(request: SearchRequest) -> Explanation:
    """Runs the real search, and reads its scores. The caller holds `index.reading`."""
    with tracing.watching() as trace:
        page = answer.find(request)
    first_rank = (request.page - 1) * request.limit + 1
    results = [_explained(rank, result, page, trace) for rank, result in enumerate(page.results, first_rank)]
    return Explanation(page.total, page.notices, trace.term_worth, results)


def _explained(rank: int, result: ThreadResult, page: ResultPage, trace: tracing.Trace) -> ExplainedResult:
    key = result.thread.pk
    terms = []
    for (word, _), passages in zip(trace.term_worth, trace.term_passages, strict=True):
        is_in_thread = addresses.thread_of(addresses.event_of(passages)) == key
        terms.append(TermCount(word, int(np.count_nonzero(is_in_thread))))
    best = next(iter(result.hits), None)
    snippet = answer.snippet_of(page, result, best).line(SNIPPET_WIDTH) if best else ""
    return ExplainedResult(
        rank=rank,
        thread=result.thread,
        score=result.score,
        signs=_signs(result, trace),
        weight=1 if trace.weights is None else float(trace.weights[key]),
        terms=terms,
        event_number=best.event.number if best else None,
        snippet=markup.marked(snippet, page.highlight),
    )


def _signs(result: ThreadResult, trace: tracing.Trace) -> list[Sign]:
    if trace.weights is None:
        return []  # The threads were listed, not ranked.
    key = result.thread.pk
    highest = float((np.sum(list(trace.signs.values()), axis=0) * trace.weights).max()) or 1
    scale = float(trace.weights[key]) / highest
    signs = [Sign(name, float(values[key]) * scale) for name, values in trace.signs.items()]
    boost = result.score - sum(sign.points for sign in signs)
    signs.append(Sign("A date or id in the query, or the reranker", boost))
    return [sign for sign in signs if round(sign.points, 3)]
