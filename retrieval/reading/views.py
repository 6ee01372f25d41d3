"""A thread's page. It holds a window of turns, and fetches the rest as it is needed, so its length does not matter."""

from dataclasses import dataclass
from typing import Any, Self

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import Router

from conversations.lib.errors import NotFoundError
from conversations.models import OPENS_TURN, Event, Thread
from retrieval import threads
from retrieval.notes import annotations
from retrieval.reading import changes, finding, subagents, windows
from retrieval.reading.display import DisplayedEvent
from retrieval.reading.files import files_of
from retrieval.reading.images import images_of
from retrieval.reading.selection import numbered, own_start
from retrieval.reading.steps import steps_between

pages = Router()

PROMPTS_IN_OUTLINE = 200
MAX_LISTED = 300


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


def _window(thread: Thread, event: int, end: bool) -> windows.Window:
    if end:
        return windows.before(thread)
    if event:
        return windows.around(thread, numbered(thread, event))
    return windows.starting_at(thread, own_start(thread))


def _totals(thread: Thread) -> dict[str, Any]:
    """Gathers what the page says of the whole thread, which changes as the thread grows."""
    return {
        "thread": thread,
        "version": _version(thread),
        "failures": finding.failures(thread),
        "children": subagents.children_of(thread)[:MAX_LISTED],
    }


def _version(thread: Thread) -> str:
    # A call can end without adding an event, so the log's size counts too.
    return f"{thread.event_count}-{thread.log.size}"


@pages.get("/archive/{thread_id}/events", url_name="thread_events")
def events(
    request: HttpRequest,
    thread_id: str,
    after: int = 0,
    before: int = 0,
    start: int = 0,
    event: int = 0,
    end: bool = False,
) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        if before:
            window = windows.before(thread, numbered(thread, before).pk)
        elif after:
            window = windows.starting_at(thread, numbered(thread, after).pk + 1)
        elif start:
            window = windows.starting_at(thread, numbered(thread, start).pk)
        else:
            window = _window(thread, event, end)
        context = {
            "thread": thread,
            "window": window,
            "offers_earlier": not (after or start),
            "offers_later": not before,
        }
        return render(request, "reading/events.html", context)


@pages.get("/archive/{thread_id}/steps", url_name="thread_steps")
def fold(request: HttpRequest, thread_id: str, first: int, last: int) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        first_key = numbered(thread, first).pk
        last_key = min(numbered(thread, last).pk, first_key + windows.MAX_EVENTS_IN_FOLD)
        context = {"thread": thread, "steps": steps_between(thread, first_key, last_key)}
        return render(request, "reading/steps.html", context)


@pages.get("/archive/{thread_id}/totals", url_name="thread_totals")
def totals(request: HttpRequest, thread_id: str, seen: str = "") -> HttpResponse:
    """An open page asks for this every few seconds, to learn whether the thread has grown."""
    with threads.opened(thread_id) as thread:
        if seen == _version(thread):
            return HttpResponse(status=204)
        return render(request, "reading/totals.html", _totals(thread))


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


@pages.get("/archive/{thread_id}/changes", url_name="thread_changes")
def changes_page(request: HttpRequest, thread_id: str) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        return render(request, "reading/changes.html", {"thread": thread, "files": changes.by_file(thread)})


@pages.get("/archive/{thread_id}/changes/{key}", url_name="file_changes")
def file_changes(request: HttpRequest, thread_id: str, key: str, start: int = 0) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        file = changes.of_file(thread, key)
        stop = start + changes.SHOWN_AT_ONCE
        context = {
            "thread": thread,
            "file": file,
            "changes": file.changes[start:stop],
            "more_from": stop if stop < len(file.changes) else None,
        }
        return render(request, "reading/diffs.html", context)


@pages.get("/archive/{thread_id}/find", url_name="find_in_thread")
def find(request: HttpRequest, thread_id: str, q: str = "") -> HttpResponse:
    with threads.opened(thread_id) as thread:
        return render(request, "reading/found.html", {"thread": thread, "found": finding.find(thread, q.strip())})


@pages.get("/archive/{path:thread_id}", url_name="thread")
def thread_page(request: HttpRequest, thread_id: str, event: int = 0, end: bool = False, q: str = "") -> HttpResponse:
    """`q` is the search that led here."""
    with threads.opened(thread_id) as thread:
        parent = subagents.parent_of(thread)
        context = _totals(thread) | {
            "window": _window(thread, event, end),
            "offers_earlier": True,
            "offers_later": True,
            "outline": Outline.of(thread),
            "sought": finding.words_to_find(q, numbered(thread, event)) if q and event else q,
            "parent": parent,
            "starting_call": subagents.starting_call(parent, thread) if parent else None,
            "annotations": annotations.of(thread),
            "revisions": range(1, thread.log.revisions + 1)[-MAX_LISTED:],
        }
        return render(request, "reading/page.html", context)
