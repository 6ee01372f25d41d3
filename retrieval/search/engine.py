"""Runs a search: chooses the threads of one page, and the hits to show for each."""

import re
from dataclasses import replace

import numpy as np
from django.db.models import OuterRef, Subquery

from conversations.lib.errors import UsageError
from conversations.masking import masked_line
from conversations.models import OPENS_TURN, Event, Thread, addresses
from conversations.models.fields import among
from retrieval import threads
from retrieval.search import hits, query, thread_table
from retrieval.search.arrays import Integers
from retrieval.search.highlights import Highlighter
from retrieval.search.matching import Matcher, Matches
from retrieval.search.request import CONTENT_TYPES, SearchRequest
from retrieval.search.results import Hit, ResultPage, ThreadResult
from retrieval.search.scope import FILTERS, Scope

WEAK_COVERAGE = 0.5
MAX_CONTEXT_EVENTS = 20
ID_SHAPED = re.compile(r"\b[a-z2-7]{13}\b|(?=[\w-]*\d)[\w-]{8,}")


def search(request: SearchRequest) -> ResultPage:
    """The caller holds `index.reading`."""
    context = _context_events(request.context_events)
    page = _search(request)
    if not page.total:
        page.notices += _what_would_help(request)
    for source in thread_table.current().degraded:
        if not request.source or source in request.source:
            page.notices.append(
                f"Some {source} conversations are not searchable: run `threadark sources fix {source}`."
            )
    if any(context[:2]):
        for result in page.results:
            for hit in result.hits[:1]:
                hit.context = _neighbours(result.thread, hit.event, *context)
    return page


def occurrences(request: SearchRequest, most: int) -> tuple[list[tuple[Event, int]], Highlighter]:
    """The events that hold a substring, in order, each with the piece that it is in."""
    matches = Matcher(Scope(request), thread_table.current()).by_scanning()
    passages = matches.scored.passages[:most].tolist()
    events = Event.objects.in_bulk(list(map(addresses.event_of, passages)))
    found = [
        (events[key], addresses.piece_of(passage))
        for passage in passages
        if (key := addresses.event_of(passage)) in events
    ]
    return found, matches.highlight


def _search(request: SearchRequest, *, only_count: bool = False) -> ResultPage:
    scope, parsed = Scope(request), query.parse(request.query)
    matcher = Matcher(scope, thread_table.current())
    if (request.match == "substring" and request.query) or (request.startswith and not parsed.terms):
        matches = matcher.by_scanning()
    elif parsed.terms:
        matches = matcher.by_terms(parsed)
    elif request.query.strip() and not parsed.excluded:
        return ResultPage(notices=["The query has no words. To find symbols, use match=substring."])
    else:
        return _listing(scope, matcher.threads_holding(parsed.excluded).tolist() if parsed.excluded else [])
    order = _order(request, matcher, matches)
    page = ResultPage(total=len(order), notices=[*(scope.listing.notices if scope.listing else ()), *matches.notices])
    if only_count:
        return page
    page.highlight, events = matches.highlight, addresses.event_of(matches.scored.passages)
    page.matches = int(np.count_nonzero(np.diff(events[addresses.position_of(events) > 0], prepend=-1)))
    shown = order[(request.page - 1) * request.limit :][: request.limit].tolist()
    page.results = hits.results(shown, matches, request.sort)
    page.notices += _quality(matches, order)
    page.is_partial = matches.is_partial
    if page.is_partial and request.page * request.limit >= page.total:
        page.notices.append("Threads with only common words were left out. A filter or a sort by date includes them.")
    return page


def _order(request: SearchRequest, matcher: Matcher, matches: Matches) -> Integers:
    known, scores = matcher.thread_table, matches.threads
    # Other transcripts may quote an id, but whoever searches for one wants that thread.
    for word in ID_SHAPED.findall(request.query)[:3] if request.match == "token" else ():
        named = list(threads.named(word).values_list("pk", flat=True)[:5])
        if not named and word == request.query.strip():
            named = list(threads.starting_with(word).values_list("pk", flat=True)[:5])
        for key in named:
            if matcher.in_scope.threads[key] and known.passages[key]:
                scores[key] = 2 * scores.max() + 1
                matches.is_by_id = True
    keys = np.flatnonzero(scores > 0)
    if request.sort == "relevance":
        return keys[np.lexsort((known.recency[keys], -scores[keys].round(6)))]
    # By date, threads with a stray word of the query would otherwise crowd out the ones that it is about.
    coverage = np.zeros(known.size)
    np.maximum.at(coverage, matches.scored.threads, matches.scored.coverage)
    is_weak = (coverage[keys] < hits.STRONG_SHARE * coverage.max()) & matches.wants_all_terms
    dates = known.recency[keys] if request.sort == "newest" else known.started[keys]
    return keys[np.lexsort((-known.recency[keys], dates, is_weak))]


def _quality(matches: Matches, order: Integers) -> list[str]:
    absent = ", ".join(repr(masked_line(term, 40)) for term in matches.absent[:4])
    if not len(order):
        return [f"The archive does not hold {absent}. Try other words, or match=substring."] if absent else []
    best = matches.scored.coverage[np.isin(matches.scored.threads, order[:3])].max(initial=0)
    if matches.is_by_id or not matches.wants_all_terms:
        return []
    if best < WEAK_COVERAGE:
        return [f"Weak matches: no passage holds most of the query{f', and nothing holds {absent}' if absent else ''}."]
    return [f"Nothing holds {absent}."] if absent else []


def _listing(scope: Scope, excluded: list[int]) -> ResultPage:
    request = scope.request
    listed = scope.listed_threads().exclude(pk__in=among(excluded)) if excluded else scope.listed_threads()
    keys = listed.order_by("started_at" if request.sort == "oldest" else "-updated_at", "uid").values_list(
        "pk", flat=True
    )
    entries = scope.listing.threads if scope.listing else {}
    ordered = sorted(keys, key=lambda key: entries[key].rank) if entries and request.sort == "relevance" else keys
    total = listed.count()
    shown = list(ordered[min(total, (request.page - 1) * request.limit) : min(total, request.page * request.limit)])
    found = listed.in_bulk(shown)
    opening = {key: entries[key].event if entries else found[key].last_event for key in shown}  # type: ignore[attr-defined]
    if not (entries or scope.event_filter or request.content_type or request.exclude_content_type):
        # What was asked last says more about a thread than its last event does.
        prompts = Event.objects.filter(OPENS_TURN, thread=OuterRef("pk")).exclude(label="command").order_by("-pk")
        asked = Thread.objects.filter(pk__in=among(shown)).values_list("pk", Subquery(prompts.values("pk")[:1]))
        opening |= {key: prompt for key, prompt in asked if prompt}
    events = Event.objects.in_bulk(opening.values())
    results = [
        ThreadResult(found[key], hits=[Hit(events[opening[key]])], note=entries[key].note if entries else "")
        for key in shown
    ]
    return ResultPage(results, total, notices=list(scope.listing.notices if scope.listing else ()))


def _what_would_help(request: SearchRequest) -> list[str]:
    if not Thread.objects.filter(event_count__gt=0).exists():
        return [threads.EMPTY_ARCHIVE]
    defaults = SearchRequest()
    given = [name for name in FILTERS if getattr(request, name) != getattr(defaults, name)]
    if request.match == "substring" or request.startswith:
        return [f"Try without the filters: {', '.join(given)}."] if given else []
    for names in [*([name] for name in given), given] if given else []:
        loosened = replace(request, **{name: getattr(defaults, name) for name in names})
        loosened = loosened if loosened.commit or loosened.pr else replace(loosened, repo="")
        if total := _search(loosened, only_count=True).total:
            return [f"Without the filter {' and '.join(names)}, {total:,} thread{'s' * (total > 1)} would match."]
    if '"' in request.query and _search(replace(request, query=request.query.replace('"', " ")), only_count=True).total:
        return ["Without the quotation marks, some threads would match."]
    return []


def _context_events(text: str) -> tuple[int, int, list[str]]:
    match = re.fullmatch(r"(\d{1,9})(?::(\d{1,9})(?::([\w,]+))?)?", text or "0")
    kinds = ["assistant" if kind == "text" else kind for kind in (match[3] or "").split(",") if kind] if match else []
    if not match or not set(kinds) <= set(CONTENT_TYPES):
        raise UsageError(
            f"context_events must be N, before:after or before:after:kinds. The kinds are: {', '.join(CONTENT_TYPES)}."
        )
    return min(int(match[1]), MAX_CONTEXT_EVENTS), min(int(match[2] or match[1]), MAX_CONTEXT_EVENTS), kinds


def _neighbours(thread: Thread, event: Event, before: int, after: int, kinds: list[str]) -> list[Event]:
    events = thread.events.filter(kind__in=kinds) if kinds and "all" not in kinds else thread.events
    earlier = list(events.filter(pk__lt=event.pk).order_by("-pk")[:before])
    return [*earlier[::-1], *events.filter(pk__gt=event.pk).order_by("pk")[:after]]
