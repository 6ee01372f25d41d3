"""A thread's page. It holds a window of events, and fetches the rest as it is needed, so its length does not matter."""

from dataclasses import dataclass, replace
from typing import Self

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import Router

from conversations.lib import options
from conversations.lib.errors import NotFoundError
from conversations.models import OPENS_TURN, Event, Thread
from retrieval import markup, threads
from retrieval.notes import annotations
from retrieval.reading.display import DisplayedEvent, EventGroup, grouped
from retrieval.reading.files import files_of
from retrieval.reading.images import images_of
from retrieval.reading.selection import numbered, own_start
from retrieval.search import engine
from retrieval.search.request import SearchRequest
from retrieval.search.snippets import Snippet

pages = Router()

EVENTS_IN_WINDOW = 120
EVENTS_BEFORE_TARGET = 10
PROMPTS_IN_OUTLINE = 200
MAX_LISTED = 300


@dataclass(frozen=True)
class EventWindow:
    """The events that are loaded at once. `first` and `last` are their numbers, or 0 if there are none."""

    groups: list[EventGroup]
    first: int = 0
    last: int = 0
    has_earlier: bool = False
    has_later: bool = False

    @classmethod
    def of(cls, thread: Thread, events: list[Event]) -> Self:
        if not events:
            return cls(groups=[])
        for event in events:
            event.thread = thread  # Spares a query for each.
        return cls(
            groups=grouped([DisplayedEvent(event) for event in events]),
            first=events[0].number,
            last=events[-1].number,
            has_earlier=thread.events.filter(pk__lt=events[0].pk).exists(),
            has_later=thread.events.filter(pk__gt=events[-1].pk).exists(),
        )


@dataclass(frozen=True)
class Outline:
    prompts: list[Event]
    more_after: int | None  # the last prompt's number, if others follow it

    @classmethod
    def of(cls, thread: Thread, after: int = 0) -> Self:
        start = numbered(thread, after).pk if after else 0
        later = Event.objects.filter(OPENS_TURN, thread=thread, pk__gt=start).order_by("pk")
        prompts = list(later[: PROMPTS_IN_OUTLINE + 1])
        shown = prompts[:PROMPTS_IN_OUTLINE]
        return cls(shown, more_after=shown[-1].number if len(prompts) > len(shown) else None)


def _first_of(events: QuerySet[Event]) -> list[Event]:
    return list(events.order_by("pk")[:EVENTS_IN_WINDOW])


def _last_of(events: QuerySet[Event]) -> list[Event]:
    return list(events.order_by("-pk")[:EVENTS_IN_WINDOW])[::-1]


@pages.get("/archive/{thread_id}/events", url_name="thread_events")
def events(request: HttpRequest, thread_id: str, after: int = 0, before: int = 0) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        if before:
            found = _last_of(thread.events.filter(pk__lt=numbered(thread, before).pk))
        else:
            found = _first_of(thread.events.filter(pk__gt=numbered(thread, after).pk if after else 0))
        if not found:
            return HttpResponse(status=204)
        context = {
            "thread": thread,
            "window": EventWindow.of(thread, found),
            "offers_earlier": bool(before),
            "offers_later": not before,
        }
        return render(request, "reading/events.html", context)


@pages.get("/archive/{thread_id}/event/{int:number}", url_name="whole_event")
def whole_event(request: HttpRequest, thread_id: str, number: int) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        shown = DisplayedEvent(numbered(thread, number), is_whole=True)
        return render(request, "reading/body.html", {"thread": thread, "shown": shown})


@pages.get("/archive/{thread_id}/event/{int:number}/image/{int:position}", url_name="event_image")
def image(request: HttpRequest, thread_id: str, number: int, position: int) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        images = images_of(numbered(thread, number))
    if position >= len(images):
        raise NotFoundError("The event has no such image.")
    return HttpResponse(images[position].data, content_type=images[position].media_type)


@pages.get("/archive/{thread_id}/outline", url_name="thread_outline")
def outline(request: HttpRequest, thread_id: str, after: int = 0) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        return render(request, "reading/outline.html", {"thread": thread, "outline": Outline.of(thread, after)})


@pages.get("/archive/{thread_id}/files", url_name="thread_files")
def files(request: HttpRequest, thread_id: str) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        found = [(path.removeprefix(f"{thread.project}/"), activity) for path, activity in files_of(thread)]
    return render(request, "reading/files.html", {"thread": thread, "files": found[:MAX_LISTED], "count": len(found)})


@pages.get("/archive/{thread_id}/find", url_name="find_in_thread")
def find(request: HttpRequest, thread_id: str, q: str = "") -> HttpResponse:
    matches = []
    with threads.opened(thread_id) as thread:
        wanted = replace(options.parse(SearchRequest, {"query": q}), thread_id=thread.uid, match="substring")
        if q.strip():
            found, highlighter = engine.occurrences(wanted, MAX_LISTED)
            for event, piece in found:
                line = Snippet(event.text, event.kind, piece, highlighter).line(70)
                matches.append((event, markup.marked(line, highlighter)))
    return render(request, "reading/found.html", {"thread": thread, "matches": matches, "q": q.strip()})


@pages.get("/archive/{path:thread_id}", url_name="thread")
def thread_page(request: HttpRequest, thread_id: str, event: int = 0, end: bool = False) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        if end:
            shown = _last_of(thread.events.all())
        else:
            start = numbered(thread, event).pk - EVENTS_BEFORE_TARGET if event else own_start(thread)
            shown = _first_of(thread.events.filter(pk__gte=start))
        relatives = Thread.objects.filter(source=thread.source, event_count__gt=0)
        parent = relatives.filter(session_id=thread.parent_session_id).first() if thread.parent_session_id else None
        children = relatives.filter(parent_session_id=thread.session_id, is_noise=False).order_by("started_at")
        context = {
            "thread": thread,
            "window": EventWindow.of(thread, shown),
            "offers_earlier": True,
            "offers_later": True,
            "outline": Outline.of(thread),
            "parent": parent,
            "children": children[:MAX_LISTED],
            "annotations": annotations.of(thread),
            "revisions": range(1, thread.log.revisions + 1)[-MAX_LISTED:],
        }
        return render(request, "reading/page.html", context)
