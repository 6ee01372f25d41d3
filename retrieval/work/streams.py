"""Workstreams as they stand: the activity in threads and in the journal, grouped."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import cached_property

from django.db.models import Max

from conversations import index, projects
from conversations.index import census, keeping, shelves
from conversations.lib import clock
from conversations.lib.errors import ArchiveError, NotFoundError
from conversations.masking import masked_line
from conversations.models.fields import among
from conversations.models.work import StreamCorrection, WrittenActivity
from conversations.projects import catalog
from retrieval.work import commitments, gathering, grouping
from retrieval.work.activity import Activity, episodes_of, in_order
from retrieval.work.commitments import Commitment
from retrieval.work.grouping import Placement, Stream

Groupings = dict[str, tuple[object, list[Stream]]]  # each project's streams, after their version

_placements: keeping.Stored[str, list[Placement]] = keeping.Stored("placements", list[Placement])  # by project


class Workstreams:
    """One request's view of the streams. Get it from `reading`."""

    def __init__(self, *, has_archive: bool) -> None:
        self.has_archive = has_archive
        self.catalog = catalog.current()

    @cached_property
    def last_active(self) -> dict[str, datetime]:
        """Holds when work was last done in each directory, the latest first."""
        return _last_active() if self.has_archive else {}

    @cached_property
    def directories(self) -> dict[str, list[str]]:
        """Holds each project's directories, the latest first, by its main directory."""
        by_project = defaultdict(list)
        for directory in self.last_active:
            by_project[self.catalog.main_of(directory)].append(directory)
        return dict(by_project)

    def projects(self, wanted: str = "") -> list[str]:
        if not wanted:
            return list(self.directories)
        joined = self.catalog.directories(wanted)
        return [
            project
            for project, directories in self.directories.items()
            if any(directory in joined or projects.holds(wanted, directory) for directory in directories)
        ]

    def version_of(self, project: str) -> object:
        """Returns what changes whenever a project's streams may have."""
        threads = _versions_of_threads()
        written = _versions_of_written()
        directories = [
            (directory, self.catalog.folder_of(directory), threads.get(directory), written.get(directory))
            for directory in self.directories[project]
        ]
        return directories, threads.get(""), self._version_of_corrections(project)

    def _version_of_corrections(self, project: str) -> object:
        versions = _versions_of_corrections()
        corrections = [row for directory in self.catalog.beside(project) for row in versions.get(directory, [])]
        # One from a clock that was ahead counts from another time, until this clock has caught up.
        now = datetime.now(UTC)
        ahead = [(date.today(), written > now) for _, _, horizon, written in corrections if horizon > now]
        return corrections, ahead

    def streams_in(self, project: str) -> list[Stream]:
        """Returns a project's streams, the latest first."""
        version = self.version_of(project)
        groupings = _groupings()
        earlier_version, streams = groupings.get(project, (None, []))
        if earlier_version != version:
            with shelves.working():
                streams = self._group(project)
            groupings[project] = version, streams
        return streams

    def streams(self, wanted: str = "") -> list[Stream]:
        return _latest_first([stream for project in self.projects(wanted) for stream in self.streams_in(project)])

    def latest(self, wanted: str = "") -> Stream | None:
        """Returns the latest stream that the user has not archived."""
        best: Stream | None = None
        for project in self.projects(wanted):
            last_active = self.last_active[self.directories[project][0]]
            if best and not clock.is_ahead(best.end) and best.end >= last_active:
                break  # The remaining projects are older still, and need not be grouped.
            candidates = [best] if best else []
            candidates += [stream for stream in self.streams_in(project) if not stream.archived_at]
            best = next(iter(_latest_first(candidates)), None)
        return best

    def get(self, name: str) -> Stream:
        """Returns the stream whose id is, or starts with, `name`."""
        likely = [
            project
            for project in self.directories
            if any(name.startswith(grouping.id_prefix(directory)) for directory in self.catalog.beside(project))
        ]
        fitting = [stream for project in likely for stream in self.streams_in(project) if stream.id.startswith(name)]
        if not fitting:
            raise NotFoundError(f"No workstream has the id {masked_line(name, 40)!r}. `threadark work list` has them.")
        if len(fitting) > 1:
            ids = ", ".join(stream.id for stream in fitting[:10])
            raise ArchiveError(f"{name!r} fits several workstreams: {ids}.")
        return fitting[0]

    def beside(self, stream: Stream) -> list[Stream]:
        """Returns the other streams of a stream's project."""
        return [other for other in self.streams_in(stream.project) if other.id != stream.id]

    def going_on_beside(self, stream: Stream) -> list[Stream]:
        now = datetime.now(UTC)
        return [other for other in self.beside(stream) if other.state(now) != grouping.ARCHIVED]

    def commitments_of(self, stream: Stream) -> list[Commitment]:
        episodes = [member.episode for member in stream.members]
        return [
            commitment
            for commitment in commitments.current(stream.project)
            if commitment.project in self.directories[stream.project]
            and any(episode.start <= commitment.at <= episode.end for episode in episodes)
        ]

    def _group(self, project: str) -> list[Stream]:
        directories = self.directories[project]
        activities: list[Activity] = []
        for directory in directories:
            activities += gathering.activities_in(directory)
            activities += gathering.written(WrittenActivity.objects.filter(project=directory))
        distinct = gathering.distinct(
            activity.within(project, self.catalog.folder_of(activity.project)) for activity in activities
        )
        episodes = episodes_of(distinct, _without_project())
        corrections = StreamCorrection.objects.filter(project__in=among(self.catalog.beside(project)))
        version = self._version_of_corrections(project)
        earlier = _placements.get(project, version) or []
        streams = grouping.streams_of(episodes, corrections, earlier)
        if (placements := grouping.placements(streams)) != earlier:
            _placements.put(project, version, placements)
        return list(reversed(streams))


@contextmanager
def reading() -> Iterator[Workstreams]:
    with index.reading() as has_archive:
        yield Workstreams(has_archive=has_archive)


@keeping.incremental
def _groupings(earlier: Groupings | None, changes: keeping.Changes) -> Groupings:
    """Holds each project's last grouping, whatever has changed since."""
    return earlier or {}


@keeping.until_any_change
def _versions_of_threads() -> dict[str, object]:
    """This and the next two are by directory."""
    tallies = census.by(lambda kind: kind.directory, with_empty=False)
    return {directory: tally.version for directory, tally in tallies.items()}


@keeping.until_any_change
def _versions_of_written() -> dict[str, list[int]]:
    # A row's subject is a hash of its entry.
    versions = defaultdict(list)
    for directory, subject in WrittenActivity.objects.values_list("project", "journal_subject"):
        versions[directory].append(subject)
    return dict(versions)


@keeping.until_any_change
def _versions_of_corrections() -> dict[str, list[tuple[int, str, datetime, datetime]]]:
    versions = defaultdict(list)
    for row in StreamCorrection.objects.all():
        versions[row.project].append((row.journal_subject_id, row.position, row.horizon, row.written_at))
    return dict(versions)


@keeping.until_any_change
def _last_active() -> dict[str, datetime]:
    times = [
        (time, directory) for directory, time in WrittenActivity.objects.values_list("project").annotate(Max("end"))
    ]
    times += [(time, directory) for directory, time in gathering.last_updates().items()]
    latest: dict[str, datetime] = {}
    for time, directory in sorted(times, reverse=True):
        if directory:
            latest.setdefault(directory, time)
    return latest


@keeping.until_any_change
def _without_project() -> list[Activity]:
    return in_order(gathering.activities_in(""))


def _latest_first(streams: list[Stream]) -> list[Stream]:
    # By distance from now, so that work dated by a clock that was far ahead does not stay on top for years.
    now = datetime.now(UTC)
    return sorted(streams, key=lambda stream: abs(now - stream.end))
