from datetime import datetime, timedelta
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from ninja import Form, Router

from conversations.lib import options
from retrieval.api import parameters
from retrieval.handoff import answer as handoff
from retrieval.handoff.views import markdown_file
from retrieval.work import answer, changes, documents, finding
from retrieval.work.answer import WorkRequest
from retrieval.work.grouping import Stream

api = Router()
pages = Router()

PROJECTS = 12
STREAMS_IN_PROJECT = 8
COMMITMENTS = 12
MIN_SPAN = timedelta(days=7)


@api.get("/work", openapi_extra=parameters(WorkRequest, "output", "max_chars"))
def latest(request: HttpRequest) -> dict[str, Any]:
    """The card of the latest workstream, or of a named one."""
    return answer.document(options.parse(WorkRequest, request.GET.dict()))


@api.get("/workstreams")
def listing(request: HttpRequest, project: str = "") -> dict[str, Any]:
    """Every workstream, the latest first."""
    with documents.viewing() as view:
        return {"workstreams": view.summaries(view.streams(project))}


@api.get("/commitments")
def promised(request: HttpRequest, project: str = "", all: bool = False) -> dict[str, Any]:
    """What is still to do; with `all`, also what is done or dropped."""
    return documents.listed_commitments(project, every=all)


@pages.get("/workstreams")
def overview(request: HttpRequest, project: str = "", q: str = "") -> HttpResponse:
    with documents.viewing() as view:
        names = view.projects(project)
        groups = []
        wanted = (
            [own["id"] for own in finding.search(view, q[: options.MAX_CHARACTERS], project)] if q.strip() else None
        )
        for name in names if project or wanted is not None else names[:PROJECTS]:
            every = [stream for stream in view.streams_in(name) if wanted is None or stream.id in wanted]
            if streams := (every if project else every[:STREAMS_IN_PROJECT]):
                groups.append(_group(view, streams) | {"more": len(every) - len(streams)})
    still_open = documents.listed_commitments(project)["commitments"]
    context = {
        "groups": groups,
        "other_projects": [] if project or q else names[PROJECTS:],
        "project": project,
        "q": q,
        "commitments": still_open if project else still_open[:COMMITMENTS],
        "open_count": len(still_open),
    }
    return render(request, "work/overview.html", context)


def _group(view: documents.View, streams: list[Stream]) -> dict[str, Any]:
    """Each episode is a mark on one time axis, in hundredths of its width."""
    last = max(stream.end for stream in streams)
    first = min(last - MIN_SPAN, *(stream.start for stream in streams))

    def place(time: datetime) -> float:
        return round(99 * (time - first) / (last - first), 2)

    rows = []
    for stream, summary in zip(streams, view.summaries(streams), strict=True):
        episodes = [member.episode for member in stream.members]
        marks = [(place(own.start), max(0.8, round(place(own.end) - place(own.start), 2))) for own in episodes]
        rows.append(summary | {"marks": marks, "span": (place(stream.start), place(stream.end))})
    return {"project": rows[0]["project"], "first": first, "last": last, "streams": rows}


@pages.get("/workstreams/{name}")
def one(request: HttpRequest, name: str) -> HttpResponse:
    with documents.viewing() as view:
        stream = view.get(name)
        others = [other for other in view.streams_in(stream.project) if other.id != stream.id][:100]
        context = {
            "stream": view.timeline(stream),
            "others": view.summaries(others),
            "commitments": list(map(documents.commitment, view.commitments_of(stream))),
        }
    return render(request, "work/stream.html", context)


@pages.get("/workstreams/{name}/handoff")
def download(request: HttpRequest, name: str) -> HttpResponse:
    with documents.viewing() as view:
        return markdown_file("handoff.md", answer.packet(view, view.get(name), handoff.DEFAULT_CHARACTERS))


@pages.post("/workstreams/{name}")
def correct(
    request: HttpRequest,
    name: str,
    action: Form[Literal["rename", "merge", "archive", "unarchive", "split"]] = "split",
    episode: Form[int] = 0,
    value: Form[str] = "",
) -> HttpResponse:
    with documents.viewing() as view:
        stream = view.get(name)
        if action == "split":
            return redirect(f"/workstreams/{changes.split(stream, episode)}")
        if action == "rename":
            changes.rename(stream, value)
        elif action == "merge":
            changes.merge(stream, view.get(value))
        else:
            changes.archive(stream, archived=action == "archive")
    return redirect(f"/workstreams/{stream.id}")


@pages.post("/commitments/{name}")
def settle(request: HttpRequest, name: str, state: Form[Literal["open", "done", "dropped"]]) -> HttpResponse:
    with documents.viewing() as view:
        changed = changes.set_state(name, state, has_index=view.has_index)
    return render(request, "work/commitment.html", {"own": documents.commitment(changed)})
