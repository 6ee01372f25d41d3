"""The pages of workstreams."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from ninja import Form, Router

from conversations.index import keeping
from conversations.lib import options, submissions
from conversations.lib.errors import ArchiveError
from retrieval.handoff.answer import DEFAULT_CHARACTERS
from retrieval.handoff.views import markdown_file
from retrieval.work import changes, describing, finding, operations, streams
from retrieval.work.answers import CommitmentFacts, StreamSummary
from retrieval.work.grouping import Stream

pages = Router()

# How many the overview shows, unless it is of one project.
PROJECTS = 12
STREAMS_IN_PROJECT = 8
COMMITMENTS = 12

MIN_AXIS = timedelta(days=7)
MIN_MARK_WIDTH = 0.8

Correction = Literal["rename", "merge", "archive", "unarchive", "split"]


@dataclass(frozen=True)
class Mark:
    """An episode, or a run of close ones, on a time axis, in hundredths of the axis's width."""

    x: float
    width: float


@dataclass(frozen=True)
class Lane:
    stream: StreamSummary
    start: float
    end: float
    marks: list[Mark]


@dataclass(frozen=True)
class Chart:
    """A project's streams on one time axis."""

    project: str
    first: datetime
    last: datetime
    lanes: list[Lane]
    left_out: int  # streams


@dataclass(frozen=True)
class Refusal:
    """A correction that was not stored, with what was entered for it."""

    action: str
    value: str
    reasons: list[str]


@pages.get("/workstreams", url_name="workstreams")
def overview(request: HttpRequest, project: str = "", q: str = "") -> HttpResponse:
    is_search = bool(q.strip())
    with streams.reading() as work:
        names = work.projects(project)
        found = finding.search(work.streams(project), q[: options.MAX_CHARACTERS]) if is_search else []
        found_ids = {summary.id for summary in found}
        charts = []
        for name in names if project or is_search else names[:PROJECTS]:
            wanted = [stream for stream in work.streams_in(name) if not is_search or stream.id in found_ids]
            drawn = wanted if project else wanted[:STREAMS_IN_PROJECT]
            if drawn:
                charts.append(_chart(drawn, left_out=len(wanted) - len(drawn)))
        still_open = _open_commitments(project, date.today()) if work.has_archive else []
    context = {
        "charts": charts,
        "other_projects": [] if project or q else names[PROJECTS:],
        "project": project,
        "q": q,
        "commitments": still_open if project else still_open[:COMMITMENTS],
        "open_count": len(still_open),
    }
    return render(request, "work/overview.html", context)


@keeping.until_any_change
def _open_commitments(project: str, today: date) -> list[CommitmentFacts]:
    """Whether one is overdue depends on `today`."""
    return operations.list_commitments(operations.CommitmentsRequest(project=project)).commitments


def _chart(drawn: list[Stream], left_out: int) -> Chart:
    last = max(stream.end for stream in drawn)
    first = min(last - MIN_AXIS, min(stream.start for stream in drawn))

    def x_of(time: datetime) -> float:
        return round(99 * (time - first) / (last - first), 2)

    lanes = []
    for stream, summary in zip(drawn, describing.summaries(drawn), strict=True):
        marks = _marks([(x_of(member.episode.start), x_of(member.episode.end)) for member in stream.members])
        lanes.append(Lane(summary, x_of(stream.start), x_of(stream.end), marks))
    return Chart(lanes[0].stream.project, first, last, lanes, left_out)


def _marks(episodes: list[tuple[float, float]]) -> list[Mark]:
    """Joins the marks that would overlap, so that a lane has few however long its stream is."""
    marks: list[Mark] = []
    for start, end in episodes:
        end = max(end, start + MIN_MARK_WIDTH)
        if marks and start < marks[-1].x + marks[-1].width:
            start = marks.pop().x
        marks.append(Mark(start, round(end - start, 2)))
    return marks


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
