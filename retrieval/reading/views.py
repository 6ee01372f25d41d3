"""A thread's page. It holds a window of events, and fetches the rest as it is needed, so its length does not matter."""

from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import Router

from conversations.lib import options
from conversations.lib.errors import NotFoundError
from conversations.models import OPENS_TURN, Event, Thread
from retrieval import markup, threads
from retrieval.notes import annotations
from retrieval.reading.display import DisplayedEvent, folded
from retrieval.reading.files import files_of
from retrieval.reading.images import images_of
from retrieval.reading.selection import numbered
from retrieval.search import engine
from retrieval.search.request import SearchRequest
from retrieval.search.snippets import Snippet

router = Router()

WINDOW = 120
LEAD_IN = 10
OUTLINE = 200
MAX_LISTED = 300


def _window(thread: Thread, events: list[Event]) -> dict[str, Any]:
    for event in events:
        event.thread = thread
    first, last = (events[0], events[-1]) if events else (None, None)
    return {
        "thread": thread,
        "groups": folded([DisplayedEvent(event) for event in events]),
        "earlier": first and thread.events.filter(pk__lt=first.pk).exists() and first.number,
        "later": last and thread.events.filter(pk__gt=last.pk).exists(),
        "last": last.number if last else 0,
    }


@router.get("/archive/{thread_id}/events")
def events(request: HttpRequest, thread_id: str, after: int = 0, before: int = 0) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        if before:
            found = list(thread.events.filter(pk__lt=numbered(thread, before).pk).order_by("-pk")[:WINDOW])[::-1]
        else:
            found = list(
                thread.events.filter(pk__gt=numbered(thread, after).pk if after else 0).order_by("pk")[:WINDOW]
            )
        if not found:
            return HttpResponse(status=204)
        return render(
            request, "reading/events.html", _window(thread, found) | {"upwards": bool(before), "downwards": not before}
        )


@router.get("/archive/{thread_id}/event/{int:number}")
def whole_event(request: HttpRequest, thread_id: str, number: int) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        return render(
            request,
            "reading/body.html",
            {"thread": thread, "entry": DisplayedEvent(numbered(thread, number), is_whole=True)},
        )


@router.get("/archive/{thread_id}/event/{int:number}/image/{int:position}")
def image(request: HttpRequest, thread_id: str, number: int, position: int) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        for media_type, data in images_of(numbered(thread, number))[position:]:
            return HttpResponse(data, content_type=media_type)
    raise NotFoundError("The event has no such image.")


@router.get("/archive/{thread_id}/outline")
def outline(request: HttpRequest, thread_id: str, after: int = 0) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        return render(request, "reading/outline.html", _outline(thread, numbered(thread, after).pk if after else 0))


def _outline(thread: Thread, after: int) -> dict[str, Any]:
    prompts = list(Event.objects.filter(OPENS_TURN, thread=thread, pk__gt=after).order_by("pk")[: OUTLINE + 1])
    return {"thread": thread, "prompts": prompts[:OUTLINE], "more_after": len(prompts) > OUTLINE and prompts[-2].number}


@router.get("/archive/{thread_id}/files")
def files(request: HttpRequest, thread_id: str) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        found = [(path.removeprefix(f"{thread.project}/"), tally) for path, tally in files_of(thread)]
    return render(request, "reading/files.html", {"thread": thread, "files": found[:MAX_LISTED], "count": len(found)})


@router.get("/archive/{thread_id}/find")
def find(request: HttpRequest, thread_id: str, q: str = "") -> HttpResponse:
    with threads.opened(thread_id) as thread:
        wanted = replace(options.parse(SearchRequest, {"query": q}), thread_id=thread.uid, match="substring")
        found, pattern = engine.occurrences(wanted, MAX_LISTED) if q.strip() else ([], None)
    matches = [
        (event, markup.marked(Snippet(event.text, event.kind, piece, pattern).line(70), pattern))
        for event, piece in found
    ]
    return render(request, "reading/found.html", {"thread": thread, "matches": matches, "q": q.strip()})


@router.get("/archive/{path:thread_id}")
def thread_page(request: HttpRequest, thread_id: str, event: int = 0, end: bool = False) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        if end:
            shown = list(thread.events.order_by("-pk")[:WINDOW])[::-1]
        else:
            start = numbered(thread, event).pk - LEAD_IN if event else 0
            shown = list(thread.events.filter(pk__gte=start).order_by("pk")[:WINDOW])
        relatives = Thread.objects.filter(source=thread.source, event_count__gt=0)
        context = _window(thread, shown) | _outline(thread, 0)
        context |= {
            "parent": relatives.filter(session_id=thread.parent_session_id).first()
            if thread.parent_session_id
            else None,
            "children": relatives.filter(parent_session_id=thread.session_id, is_noise=False).order_by("started_at")[
                :MAX_LISTED
            ],
            "margin": annotations.of(thread),
            "revisions": range(1, thread.log.revisions + 1)[-MAX_LISTED:],
            "upwards": True,
            "downwards": True,
        }
        return render(request, "reading/page.html", context)
