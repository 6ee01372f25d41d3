"""Runs a search: chooses the threads of one page, and the hits to show for each."""

import re
from dataclasses import replace

import numpy as np

from conversations.index import fulltext
from conversations.lib.command import counted
from conversations.lib.errors import blaming
from conversations.masking import masked_line
from conversations.models import Thread, addresses
from retrieval import threads
from retrieval.search import arrays, browsing, hits, loading, query, thread_table, tracing
from retrieval.search.arrays import Integers
from retrieval.search.commands import choosing, pasted
from retrieval.search.matching import Matcher, Matches
from retrieval.search.neighbours import Neighbours
from retrieval.search.request import SearchRequest
from retrieval.search.results import ResultPage
from retrieval.search.scope import FILTERS, Scope

WEAK_COVERAGE = 0.5
ID_SHAPED = re.compile(r"\b[a-z2-7]{13}\b|(?=[\w-]*\d)[\w-]{8,}")


def search(request: SearchRequest) -> ResultPage:
    """Runs a search. The caller holds `index.reading`."""
    fulltext.widen_cache()
    tracing.finished("Opening the index")
    with blaming("context_events"):
        neighbours = Neighbours.parse(request.context_events)
    request, earlier_error = pasted.recognise(request)
    tracing.finished("Recognising a pasted error")
    page = _search(request)
    page.earlier_error = earlier_error
    if not page.total:
        page.notices += _what_would_help(request)
    for source in loading.degraded_sources():
        if not request.source or source in request.source:
            page.notices.append(
                f"Some {source} conversations are not searchable: run `threadark sources fix {source}`."
            )
    for result in page.results:
        if result.hits:
            best = result.hits[0]
            best.context = neighbours.around(result.thread, best.event)
    return page


def _search(request: SearchRequest, *, only_count: bool = False) -> ResultPage:
    scope = Scope(request)
    parsed = query.parse(request.query)
    if not (request.query or request.startswith):
        return _listing(scope, excluded=[])  # It needs no table of threads.
    matcher = Matcher(scope, thread_table.current())
    tracing.finished("Filters, and the table of threads")
    if (request.match == "substring" and request.query) or (request.startswith and not parsed.terms):
        matches = matcher.by_scanning()
    elif parsed.terms:
        matches = matcher.by_terms(parsed)
    elif request.query.strip() and not parsed.excluded:
        return ResultPage(notices=["The query has no words. To find symbols, use match=substring."])
    else:
        excluded = matcher.threads_holding(parsed.excluded).tolist() if parsed.excluded else []
        return _listing(scope, excluded)
    if request.match == "token":
        _promote_threads_named_by_id(request.query, matcher, matches)
    order = _order(request, matcher, matches)
    page = ResultPage(total=len(order), notices=[*scope.notices, *matches.notices])
    tracing.finished("Ranking threads")
    if only_count:
        return page
    page.highlight = matches.highlight
    page.matches = _count_events(matches.scored.passages)
    start = (request.page - 1) * request.limit
    shown = order[start:][: request.limit].tolist()
    page.results = hits.results(shown, matches, request)
    tracing.finished("Choosing hits and excerpts")
    page.runs = choosing.for_query(scope, matches)
    page.notices += _quality_notices(matches, order)
    page.is_partial = matches.is_partial
    if page.is_partial and request.page * request.limit >= page.total:
        page.notices.append("Threads with only common words were left out. A filter or a sort by date includes them.")
    return page


def _count_events(passages: Integers) -> int:
    events = addresses.event_of(passages)
    is_title = addresses.position_of(events) == addresses.TITLE_POSITION
    return arrays.count_distinct(events.compress(~is_title))


def _listing(scope: Scope, excluded: list[int]) -> ResultPage:
    return replace(browsing.list_threads(scope, excluded), runs=choosing.latest(scope))


def _promote_threads_named_by_id(text: str, matcher: Matcher, matches: Matches) -> None:
    """Other transcripts may quote an id, but whoever searches for one wants that thread."""
    for word in ID_SHAPED.findall(text)[:3]:
        named = list(threads.named(word).values_list("pk", flat=True)[:5])
        if not named and word == text.strip():
            named = list(threads.starting_with(word).values_list("pk", flat=True)[:5])
        for key in named:
            if matcher.in_scope.threads[key] and matcher.thread_table.passages[key]:
                matches.threads[key] = 2 * matches.threads.max() + 1
                matches.is_by_id = True


def _order(request: SearchRequest, matcher: Matcher, matches: Matches) -> Integers:
    table = matcher.thread_table
    scores = matches.threads
    keys = np.flatnonzero(scores > 0)
    if request.sort == "relevance":
        return keys[np.lexsort((table.recency[keys], -scores[keys].round(6)))]
    # By date, threads with a stray word of the query would otherwise crowd out the ones that it is about.
    coverage = np.zeros(table.size)
    np.maximum.at(coverage, matches.scored.threads, matches.scored.coverage)
    is_weak = (coverage[keys] < hits.STRONG_SHARE * coverage.max()) & matches.wants_all_terms
    dates = table.recency[keys] if request.sort == "newest" else table.started[keys]
    return keys[np.lexsort((-table.recency[keys], dates, is_weak))]


def _quality_notices(matches: Matches, order: Integers) -> list[str]:
    absent = ", ".join(repr(masked_line(term, 40)) for term in matches.absent[:4])
    if not len(order):
        return [f"The archive does not hold {absent}. Try other words, or match=substring."] if absent else []
    best = max(matches.scored.of_thread(key).coverage.max(initial=0) for key in order[:3])
    if matches.is_by_id or not matches.wants_all_terms:
        return []
    if best < WEAK_COVERAGE:
        and_absent = f", and nothing holds {absent}" if absent else ""
        return [f"Weak matches: no passage holds most of the query{and_absent}."]
    return [f"Nothing holds {absent}."] if absent else []


def _what_would_help(request: SearchRequest) -> list[str]:
    if not Thread.objects.filter(event_count__gt=0).exists():
        return [threads.EMPTY_ARCHIVE]
    defaults = SearchRequest()
    given = [name for name in FILTERS if getattr(request, name) != getattr(defaults, name)]
    if request.match == "substring" or request.startswith:
        return [f"Try without the filters: {', '.join(given)}."] if given else []
    attempts = [[name] for name in given]
    if len(given) > 1:
        attempts.append(given)
    for names in attempts:
        loosened = replace(request, **{name: getattr(defaults, name) for name in names})
        if not (loosened.commit or loosened.symbol or loosened.pr):
            loosened = replace(loosened, repo="")
        if total := _search(loosened, only_count=True).total:
            return [f"Without the filter {' and '.join(names)}, {counted(total, 'thread')} would match."]
    if '"' in request.query and _search(replace(request, query=request.query.replace('"', " ")), only_count=True).total:
        return ["Without the quotation marks, some threads would match."]
    return []
