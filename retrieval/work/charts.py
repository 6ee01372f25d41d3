"""Draws a project's streams on one time axis. A chart is stored, so that showing it takes no grouping."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from conversations.index import keeping
from retrieval.work import describing
from retrieval.work.answers import StreamSummary
from retrieval.work.grouping import Standing, Stream
from retrieval.work.streams import Workstreams

PROJECTS_IN_OVERVIEW = 12
STREAMS_IN_OVERVIEW = 8  # of each project
MIN_AXIS = timedelta(days=7)
MIN_MARK_WIDTH = 0.8


@dataclass(frozen=True)
class Mark:
    """An episode, or a run of close ones, on a time axis, in hundredths of the axis's width."""

    x: float
    width: float


@dataclass(frozen=True)
class Lane:
    stream: StreamSummary  # without its threads, which may be thousands. Its state is as it was when it was drawn.
    threads: int
    standing: Standing
    start: float
    end: float
    marks: list[Mark]

    @property
    def state(self) -> str:
        return self.standing.state(datetime.now(UTC))


@dataclass(frozen=True)
class Chart:
    project: str
    first: datetime
    last: datetime
    lanes: list[Lane]
    left_out: int  # streams


_stored: keeping.Stored[str, Chart | None] = keeping.Stored("charts", Chart | None)


def of_projects(work: Workstreams, projects: list[str], limit: int | None) -> list[Chart]:
    """Returns a chart of the latest streams of each project that has any."""
    if not projects:
        return []
    by_key = {f"{limit} {project}": project for project in projects}
    titles = describing.version_of_titles()
    versions = {key: (work.version_of(project), titles) for key, project in by_key.items()}

    def chart_of(project: str) -> Chart | None:
        streams = work.streams_in(project)
        return draw(streams, limit) if streams else None

    charts = _stored.many(versions, lambda keys: {key: chart_of(by_key[key]) for key in keys})
    return [chart for chart in charts.values() if chart]


def draw(streams: list[Stream], limit: int | None) -> Chart:
    drawn = streams[:limit]
    last = max(stream.end for stream in drawn)
    first = min(last - MIN_AXIS, min(stream.start for stream in drawn))

    def x_of(time: datetime) -> float:
        return round(99 * (time - first) / (last - first), 2)

    lanes = [
        Lane(
            stream=replace(summary, threads=[]),
            threads=len(summary.threads),
            standing=stream.standing,
            start=x_of(stream.start),
            end=x_of(stream.end),
            marks=_marks([(x_of(member.episode.start), x_of(member.episode.end)) for member in stream.members]),
        )
        for stream, summary in zip(drawn, describing.summaries(drawn), strict=True)
    ]
    return Chart(lanes[0].stream.project, first, last, lanes, left_out=len(streams) - len(drawn))


def _marks(episodes: list[tuple[float, float]]) -> list[Mark]:
    """Joins the marks that would overlap, so that a lane has few however long its stream is."""
    marks: list[Mark] = []
    for start, end in episodes:
        end = max(end, start + MIN_MARK_WIDTH)
        if marks and start < marks[-1].x + marks[-1].width:
            start = marks.pop().x
        marks.append(Mark(start, round(end - start, 2)))
    return marks
