"""The search page, which with no query is the list of threads."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString
from ninja import Router

from conversations import index
from conversations.lib import options, submissions
from conversations.lib.errors import ArchiveError
from conversations.machines import catalog as machines
from conversations.models import Call, Thread
from conversations.models.fields import among
from retrieval import markup
from retrieval.reading.text import speaker
from retrieval.search import answer, families
from retrieval.search.forms import SearchFilterForm
from retrieval.search.request import SearchRequest
from retrieval.search.results import ResultPage, ThreadResult

pages = Router()

PAGE_SIZE = 20
SNIPPET_WIDTH = 260
HITS_PER_RESULT = 2


@dataclass(frozen=True)
class DisplayedHit:
    event_number: int
    speaker: str
    snippet: SafeString
    call: Call | None  # if the hit is a shell command


@pages.get("/search", url_name="search")
def search(request: HttpRequest) -> HttpResponse:
    return _page(request, "Search")


@pages.get("/threads", url_name="threads")
def listing(request: HttpRequest) -> HttpResponse:
    return _page(request, "Threads")


@index.reading()
def _page(request: HttpRequest, heading: str) -> HttpResponse:
    given: dict[str, Any] = {name: value for name, value in request.GET.items() if value}
    query = given.pop("q", "") or given.pop("query", "")
    form = SearchFilterForm(given, _sources(), machines.current().distinct_names)
    context: dict[str, Any] = {"heading": heading, "query": query, "form": form}
    try:
        wanted = options.parse(SearchRequest, {"limit": PAGE_SIZE, **given, "query": query})
        page = answer.find(wanted)
    except ArchiveError as error:
        # While someone types, the form stays as it is, and the reason takes the place of the results.
        if not error.parameter or request.headers.get("HX-Request"):
            raise
        return render(request, "search/page.html", context | {"refusal": error}, status=submissions.REFUSED)
    commands = _commands_among_hits(page)
    context |= {
        "wanted": wanted,
        "page": page,
        "results": [(entry, _hits(page, entry.result, commands)) for entry in families.arranged(page)],
        "filters": [form[name] for name in given if name != "page"],
    }
    if wanted.page > 1:
        context["previous"] = _address(request, wanted.page - 1)
    if page.total > wanted.page * wanted.limit:
        context["next"] = _address(request, wanted.page + 1)
    if not request.headers.get("HX-Request"):
        return render(request, "search/page.html", context)
    response = render(request, "search/results.html", context)
    response["HX-Replace-Url"] = _address(request, wanted.page)
    return response


def _commands_among_hits(page: ResultPage) -> dict[int, Call]:
    events = [hit.event.pk for result in page.results for hit in result.shown]
    return {call.pk: call for call in Call.objects.commands().filter(pk__in=among(events))} if events else {}


def _hits(page: ResultPage, result: ThreadResult, commands: dict[int, Call]) -> list[DisplayedHit]:
    shown = []
    with_excerpts = [hit for hit in result.shown if hit.excerpts or hit.note]
    for hit in with_excerpts or result.hits[:HITS_PER_RESULT]:
        text = answer.text_of(page, result, hit, SNIPPET_WIDTH)
        snippet = markup.marked(text, page.highlight)
        call = None if hit.outside else commands.get(hit.event.pk)
        shown.append(DisplayedHit(hit.event.number, hit.outside or speaker(hit.event), snippet, call))
    return shown


def _address(request: HttpRequest, page: int) -> str:
    query = request.GET.copy()
    query["page"] = str(page) if page > 1 else ""
    for name in [name for name, value in query.items() if not value]:
        del query[name]
    return f"{request.path}?{query.urlencode()}".rstrip("?")


def _sources() -> list[str]:
    with index.reading() as has_archive:
        return sorted(Thread.objects.values_list("source", flat=True).distinct()) if has_archive else []
