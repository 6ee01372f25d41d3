from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import Router

from conversations import index
from conversations.lib import options
from conversations.models import Thread
from retrieval import markup
from retrieval.reading.answer import speaker
from retrieval.search import answer
from retrieval.search.request import CONTENT_TYPES, SearchRequest
from retrieval.search.results import ResultPage, ThreadResult

router = Router()

PAGE_SIZE = 20
SNIPPET_WIDTH = 260
SELECTS = {
    "content_type": ("Kind", CONTENT_TYPES[:-1]),
    "agents": ("Sub-agents", ("exclude", "only")),
    "starred": ("Starred", ("true",)),
    "sort": ("Order", ("newest", "oldest")),
    "match": ("Match", ("substring",)),
}
INPUTS = {
    "project": ("Project", "name or directory"),
    "since": ("Since", "7d, 2026-03-01"),
    "until": ("Until", "yesterday"),
    "path": ("File touched", "name, folder or glob"),
    "tag": ("Tag", ""),
    "branch": ("Branch", ""),
    "model": ("Model", ""),
    "tool_name": ("Tool", ""),
    "commit": ("Commit", ""),
    "pr": ("Pull request", ""),
}
DEFAULTS = {"agents": "include", "sort": "relevance", "match": "words"}


@router.get("/search")
def search(request: HttpRequest) -> HttpResponse:
    return _page(request, "Search")


@router.get("/threads")
def listing(request: HttpRequest) -> HttpResponse:
    return _page(request, "Threads")


def _page(request: HttpRequest, heading: str) -> HttpResponse:
    given: dict[str, Any] = {name: value for name, value in request.GET.items() if value}
    query = given.pop("q", "") or given.pop("query", "")
    wanted = options.parse(SearchRequest, {"limit": PAGE_SIZE, **given, "query": query})
    page = answer.find(wanted)
    context: dict[str, Any] = {
        "heading": heading,
        "wanted": wanted,
        "page": page,
        "results": [(result, _hits(page, result)) for result in page.results],
        "previous": wanted.page > 1 and _address(request, wanted.page - 1),
        "next": page.total > wanted.page * wanted.limit and _address(request, wanted.page + 1),
    }
    if not request.headers.get("HX-Request"):
        return render(request, "search/page.html", context | _form(given))
    response = render(request, "search/results.html", context)
    response["HX-Replace-Url"] = _address(request, wanted.page)
    return response


def _hits(page: ResultPage, result: ThreadResult) -> list[dict[str, Any]]:
    return [
        {
            "hit": hit,
            "speaker": hit.outside or speaker(hit.event),
            "snippet": markup.marked(answer.snippet_of(page, result, hit).line(SNIPPET_WIDTH), page.highlight),
        }
        for hit in result.hits[:2]
    ]


def _address(request: HttpRequest, page: int) -> str:
    query = request.GET.copy()
    query["page"] = str(page) if page > 1 else ""
    for name in [name for name, value in query.items() if not value]:
        del query[name]
    return f"{request.path}?{query.urlencode()}".rstrip("?")


def _form(given: dict[str, str]) -> dict[str, Any]:
    with index.reading() as has_archive:
        sources = sorted(Thread.objects.values_list("source", flat=True).distinct()) if has_archive else []
    selects = []
    for name, (label, choices) in {"source": ("Source", sources), **SELECTS}.items():
        value = given.get(name, "")
        selects.append(
            (name, label, value, DEFAULTS.get(name, "any"), dict.fromkeys([*choices, *filter(None, [value])]))
        )
    offered = {"source", "page", *SELECTS, *INPUTS}
    return {
        "selects": selects,
        "inputs": [(name, label, given.get(name, ""), hint) for name, (label, hint) in INPUTS.items()],
        # Any other parameter of the URL gets a field too, so that it is kept and can be cleared.
        "others": [(name, value) for name, value in given.items() if name not in offered],
        "is_filtered": bool(given.keys() - {"page"}),
    }
