"""The pages of workstreams."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from ninja import Form, Router

from conversations.index import keeping
from conversations.lib import options, submissions
from conversations.lib.errors import ArchiveError
from retrieval.handoff.answer import DEFAULT_CHARACTERS
from retrieval.handoff.views import markdown_file
from retrieval.work import changes, charts, commitments, describing, finding, operations, streams
from retrieval.work.answers import CommitmentFacts

pages = Router()

Correction = Literal["rename", "merge", "archive", "unarchive", "split"]


@dataclass(frozen=True)
class Refusal:
    """A correction that was not stored, with what was entered for it."""

    action: str
    value: str
    reasons: list[str]


@pages.get("/workstreams", url_name="workstreams")
def overview(request: HttpRequest, project: str = "", q: str = "") -> HttpResponse:
    with streams.reading() as work:
        names = work.projects(project)
        if q.strip():
            drawn = _charts_of_search(work, project, q[: options.MAX_CHARACTERS])
        elif project:
            drawn = charts.of_projects(work, names, limit=None)
        else:
            drawn = charts.of_projects(work, names[: charts.PROJECTS_IN_OVERVIEW], charts.STREAMS_IN_OVERVIEW)
        open_count, listed = _open_commitments(project, date.today()) if work.has_archive and not q else (0, [])
    context = {
        "charts": drawn,
        "other_projects": [] if project or q else names[charts.PROJECTS_IN_OVERVIEW :],
        "project": project,
        "q": q,
        "commitments": listed,
        "open_count": open_count,
    }
    return render(request, "work/overview.html", context)


def _charts_of_search(work: streams.Workstreams, project: str, query: str) -> list[charts.Chart]:
    found_ids = {summary.id for summary in finding.search(work.streams(project), query)}
    found = ([stream for stream in work.streams_in(name) if stream.id in found_ids] for name in work.projects(project))
    return [charts.draw(wanted, None if project else charts.STREAMS_IN_OVERVIEW) for wanted in found if wanted]


@keeping.until_any_change
def _open_commitments(project: str, today: date) -> tuple[int, list[CommitmentFacts]]:
    """Returns how many there are, and those to list. Whether one is overdue depends on `today`."""
    if project:
        listed = operations.list_commitments(operations.CommitmentsRequest(project=project)).commitments
        return len(listed), listed
    total, most_urgent = commitments.still_open(commitments.IN_OVERVIEW)
    return total, [describing.commitment_facts(commitment) for commitment in most_urgent]


@pages.get("/workstreams/{name}", url_name="workstream")
def stream_page(request: HttpRequest, name: str) -> HttpResponse:
    return _stream_page(request, name)


def _stream_page(request: HttpRequest, name: str, refusal: Refusal | None = None) -> HttpResponse:
    with streams.reading() as work:
        stream = work.get(name)
        context = {
            "stream": describing.timeline(work, stream),
            "refusal": refusal,
            "others": describing.summaries(work.beside(stream)),
            "commitments": [describing.commitment_facts(commitment) for commitment in work.commitments_of(stream)],
        }
    return render(request, "work/stream.html", context, status=submissions.REFUSED if refusal else None)


@pages.get("/workstreams/{name}/handoff", url_name="workstream_handoff")
def download_handoff(request: HttpRequest, name: str) -> HttpResponse:
    with streams.reading() as work:
        return markdown_file("handoff.md", describing.handoff(work, work.get(name), DEFAULT_CHARACTERS).text)


@pages.post("/workstreams/{name}", url_name="workstream")
@submissions.once
def correct(
    request: HttpRequest,
    name: str,
    action: Form[Correction] = "split",
    episode: Form[int] = 0,
    value: Form[str] = "",
) -> HttpResponse:
    try:
        return redirect("pages:workstream", name=_apply(action, name, episode, value))
    except ArchiveError as error:
        return _stream_page(request, name, Refusal(action, value, [str(error)]))


def _apply(action: Correction, name: str, episode: int, value: str) -> str:
    """Returns the id of the stream to show next."""
    match action:
        case "rename":
            changed = operations.rename(operations.RenameRequest(stream=name, title=value))
        case "merge":
            changed = operations.merge(operations.MergeRequest(stream=name, other=value))
        case "archive":
            changed = operations.archive(operations.StreamRequest(stream=name))
        case "unarchive":
            changed = operations.unarchive(operations.StreamRequest(stream=name))
        case "split":
            changed = operations.split(operations.SplitRequest(stream=name, episode=episode))
    return changed.id


@pages.post("/commitments/{name}", url_name="commitment")
@submissions.once
def set_state(request: HttpRequest, name: str, state: Form[Literal["open", "done", "dropped"]]) -> HttpResponse:
    commitment = describing.commitment_facts(changes.set_state(name, state))
    return render(request, "work/commitment.html", {"commitment": commitment})
