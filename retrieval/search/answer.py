"""A page of results, in the shape of its JSON."""

from dataclasses import dataclass

from conversations import index
from conversations.lib.answers import Answer, omitted_if_none
from conversations.masking import masked_line
from conversations.models import Event
from retrieval import threads
from retrieval.reading.answer import EventFacts
from retrieval.search import engine, families
from retrieval.search.commands.errors import EarlierError
from retrieval.search.commands.runs import CommandRun
from retrieval.search.excerpts.excerpt import joined
from retrieval.search.request import SearchRequest
from retrieval.search.results import Hit, ResultPage, ThreadResult
from retrieval.search.snippets import Snippet
from retrieval.threads import ThreadFacts

SNIPPET_WIDTH = 240
CHARACTERS_PER_CONTEXT_LINE = 400


@dataclass(frozen=True)
class HitFacts:
    event: int
    kind: str
    at: str | None
    snippet: str
    standing: str | None
    reply: EventFacts | None = omitted_if_none()
    context: list[EventFacts] | None = omitted_if_none()


@dataclass(frozen=True)
class FoundThread(ThreadFacts):
    score: float
    hits: list[HitFacts]
    note: str | None = omitted_if_none()
    follow_ups: list[HitFacts] | None = omitted_if_none()


@dataclass(frozen=True)
class SearchAnswer(Answer):
    results: list[FoundThread]
    page: int
    more: bool
    total: int
    notices: list[str]
    runs: list[CommandRun] | None = omitted_if_none()
    earlier_error: EarlierError | None = omitted_if_none()


def find(request: SearchRequest) -> ResultPage:
    with index.reading() as has_archive:
        if not has_archive:
            return ResultPage(notices=[threads.EMPTY_ARCHIVE])
        page = engine.search(request)
        if request.output not in ("count", "json"):
            page.parents = families.parents_of(page.results)
        return page


def of(request: SearchRequest, page: ResultPage) -> SearchAnswer:
    described = threads.facts_of_each([result.thread for result in page.results])
    results = [
        FoundThread(
            **vars(facts),
            score=result.score,
            hits=[_hit_facts(page, result, hit, request.context_lines) for hit in result.hits],
            note=result.note or None,
            follow_ups=[_hit_facts(page, result, hit, 0) for hit in result.follow_ups] or None,
        )
        for result, facts in zip(page.results, described, strict=True)
    ]
    more = page.total > request.page * request.limit
    return SearchAnswer(results, request.page, more, page.total, page.notices, page.runs or None, page.earlier_error)


def _hit_facts(page: ResultPage, result: ThreadResult, hit: Hit, context_lines: int) -> HitFacts:
    if context_lines:
        text = snippet_of(page, result, hit).lines(context_lines, CHARACTERS_PER_CONTEXT_LINE * context_lines)
    elif hit.excerpts:
        text = " ".join(joined(hit.excerpts).split())
    else:
        text = snippet_of(page, result, hit).line(SNIPPET_WIDTH)
    return HitFacts(
        event=hit.event.number,
        kind=hit.outside or hit.event.kind,
        at=threads.iso(hit.event.at or result.thread.updated_at),
        snippet=text,
        standing=hit.event.standing or None,
        reply=_shortened(hit.reply) if hit.reply else None,
        context=[_shortened(event) for event in hit.context] or None,
    )


def _shortened(event: Event) -> EventFacts:
    return EventFacts.of(event, masked_line(event.text, SNIPPET_WIDTH))


def text_of(page: ResultPage, result: ThreadResult, hit: Hit, width: int) -> str:
    """Returns a hit's excerpts or, if it has none, about `width` characters around its match."""
    return joined(hit.excerpts) if hit.excerpts else snippet_of(page, result, hit).line(width)


def snippet_of(page: ResultPage, result: ThreadResult, hit: Hit) -> Snippet:
    if hit.is_title:
        return Snippet(hit.note or result.thread.title, "title", 0, page.highlight)
    return Snippet(hit.event.text, hit.event.kind, hit.piece, page.highlight)
