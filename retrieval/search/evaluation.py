"""Scores search against a user's own queries and the threads that they should find."""

import json
import math
import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from conversations import index
from conversations.lib import options
from conversations.lib.command import Progress
from conversations.lib.errors import ArchiveError, NotFoundError
from retrieval import threads
from retrieval.search import engine
from retrieval.search.request import SearchRequest

NOT_SPACE = re.compile(r"\S")
DEPTH = 10
METRICS = ("hit@1", "hit@5", "recall@10", "mrr", "ndcg@10")


@dataclass
class EvaluationCase:
    request: SearchRequest
    expected: set[str]


@dataclass
class QueryScore:
    query: str
    ranks: list[int]  # of the expected threads that were found
    ms: float
    expected: int


@dataclass
class Evaluation:
    metrics: dict[str, float]
    p50_ms: float
    p95_ms: float
    queries: list[QueryScore]


def load(path: Path) -> list[EvaluationCase]:
    """Reads a file of JSON objects, one after another or in an array."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ArchiveError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    values = []
    position = 0
    while start := NOT_SPACE.search(text, position):
        try:
            value, position = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise ArchiveError(f"{path} is not JSON: {error}.") from None
        values += value if isinstance(value, list) else [value]
    if not values:
        raise ArchiveError(f'{path} has no queries. Each line is like {{"query": "auth flow", "expected": ["ID"]}}.')
    with index.reading() as has_archive:
        if not has_archive:
            raise NotFoundError(threads.EMPTY_ARCHIVE)
        return [_case(value, f"{path}, query {number}") for number, value in enumerate(values, 1)]


def _case(value: object, where: str) -> EvaluationCase:
    if not (isinstance(value, dict) and "query" in value and value.get("expected")):
        raise ArchiveError(f'{where}: it needs "query", and "expected" with a thread\'s ID or a list of them.')
    expected = value.pop("expected")
    try:
        names = expected if isinstance(expected, list) else [expected]
        request = options.parse(SearchRequest, value | {"limit": DEPTH})
        return EvaluationCase(request, {threads.resolve(str(name)).uid for name in names})
    except ArchiveError as error:
        raise ArchiveError(f"{where}: {error}") from error


def evaluate(cases: list[EvaluationCase], progress: Progress) -> Evaluation:
    _ranked(cases[0].request)  # Loads the model, which would otherwise count as the first query's time.
    rows: list[QueryScore] = []
    for case in cases:
        progress(len(rows), len(cases))
        start = time.perf_counter()
        ranks = [rank for rank, thread in enumerate(_ranked(case.request), 1) if thread in case.expected]
        milliseconds = round(1000 * (time.perf_counter() - start), 1)
        rows.append(QueryScore(case.request.query, ranks, milliseconds, len(case.expected)))
    scores = zip(*(_scores(row.ranks, row.expected) for row in rows), strict=True)
    times = sorted(row.ms for row in rows)
    return Evaluation(
        metrics={name: round(statistics.fmean(values), 3) for name, values in zip(METRICS, scores, strict=True)},
        p50_ms=round(statistics.median(times), 1),
        p95_ms=times[math.ceil(0.95 * len(times)) - 1],
        queries=rows,
    )


def _ranked(request: SearchRequest) -> list[str]:
    with index.reading():
        return [result.thread.uid for result in engine.search(request).results]


def _scores(ranks: list[int], expected: int) -> tuple[float, ...]:
    first = min(ranks, default=math.inf)
    ideal = sum(1 / math.log2(rank + 1) for rank in range(1, min(expected, DEPTH) + 1))
    return (
        first == 1,
        first <= 5,
        len(ranks) / expected,
        1 / first,
        sum(1 / math.log2(rank + 1) for rank in ranks) / ideal,
    )
