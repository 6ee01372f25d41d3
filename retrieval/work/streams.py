"""Workstreams as they stand: the index's activity and the journal's, grouped. The caller holds `index.reading`."""

from datetime import UTC, datetime
from functools import cached_property
from pathlib import PurePosixPath

from django.db.models import Max

from conversations import access, journal, projects
from conversations.lib import clock
from conversations.lib.errors import ArchiveError, NotFoundError
from conversations.masking import masked_line
from retrieval.work import activity, gathering, grouping, written
from retrieval.work.activity import Activity
from retrieval.work.grouping import Stream


@journal.folding
def _grouped(_: list[journal.Entry]) -> dict[object, tuple[object, list[Stream]]]:
    """Spares the server grouping a project again until it, or the journal, has changed."""
    return {}


def _latest_first(streams: list[Stream]) -> list[Stream]:
    """By distance from now, so that work dated by a clock that was far ahead does not stay on top for years."""
    now = datetime.now(UTC)
    return sorted(streams, key=lambda stream: abs(now - stream.end))


class Work:
    def __init__(self, *, has_index: bool) -> None:
        self.has_index = has_index
        self.written = written.current()

    @cached_property
    def last_active(self) -> dict[str, datetime]:
        """By the directory in which the work was done, the latest first."""
        threads = gathering.working_threads().filter(updated_at__isnull=False)
        times = list(threads.values_list("project").annotate(last=Max("updated_at"))) if self.has_index else []
        times += [(project, own.end) for project, every in self.written.activities.items() for own in every]
        latest = dict(sorted(times, key=lambda pair: pair[1]))
        order = sorted(latest, key=lambda project: (latest[project], project), reverse=True)
        return {project: latest[project] for project in order if project and access.may_see(project)}

    @cached_property
    def directories(self) -> dict[str, list[str]]:
        """By project, the latest first in both. A directory inside a repository belongs to that project."""
        repositories = gathering.repositories() if self.has_index else set()
        found: dict[str, list[str]] = {}
        for directory in self.last_active:
            above = (str(folder) for folder in reversed(PurePosixPath(directory).parents))
            found.setdefault(next(filter(repositories.__contains__, above), directory), []).append(directory)
        return found

    @cached_property
    def unplaced(self) -> list[Activity]:
        return sorted(gathering.activities_in("") if self.has_index else (), key=lambda own: own.order)

    def projects(self, wanted: str = "") -> list[str]:
        return [
            project
            for project, directories in self.directories.items()
            if not wanted or any(projects.holds(wanted, directory) for directory in directories)
        ]

    def streams_in(self, project: str) -> list[Stream]:
        """The latest first."""
        directories = self.directories[project]
        version = directories, gathering.version_of([*directories, ""]) if self.has_index else None
        grouped = _grouped()
        key = (project, access.current().projects)
        if key not in grouped or grouped[key][0] != version:
            grouped[key] = version, self._group(project)
        return grouped[key][1]

    def _group(self, project: str) -> list[Stream]:
        every: list[Activity] = []
        corrections: list[grouping.Correction] = []
        for directory in self.directories[project]:
            every += gathering.activities_in(directory) if self.has_index else []
            every += self.written.activities.get(directory, ())
            corrections += self.written.corrections.get(directory, ())
        episodes = activity.episodes_of(gathering.distinct(own.within(project) for own in every), self.unplaced)
        return grouping.streams_of(episodes, sorted(corrections, key=lambda own: own.entry.position))[::-1]

    def streams(self, wanted: str = "") -> list[Stream]:
        every = [stream for project in self.projects(wanted) for stream in self.streams_in(project)]
        return _latest_first(every)

    def latest(self, wanted: str = "") -> Stream | None:
        """That the user has not archived."""
        best: Stream | None = None
        for project in self.projects(wanted):
            if best and not clock.is_ahead(best.end) and best.end >= self.last_active[self.directories[project][0]]:
                break
            candidates = [best] if best else []
            candidates += [stream for stream in self.streams_in(project) if not stream.archived_at]
            best = next(iter(_latest_first(candidates)), None)
        return best

    def get(self, name: str) -> Stream:
        """`name` is an id, or its start."""
        likely = [
            project
            for project, directories in self.directories.items()
            if name.startswith(tuple(map(grouping.id_prefix, directories)))
        ]
        fitting = [stream for project in likely for stream in self.streams_in(project) if stream.id.startswith(name)]
        if not fitting:
            raise NotFoundError(f"No workstream has the id {masked_line(name, 40)!r}. `threadark work list` has them.")
        if len(fitting) > 1:
            raise ArchiveError(f"{name!r} fits several workstreams: {', '.join(s.id for s in fitting[:10])}.")
        return fitting[0]
