"""Which sessions changed which files. The caller holds `index.reading`, and masks what it shows.

A file is the same one in every clone and worktree of its project. Each function makes a fixed number of queries.
"""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import Any

from django.db.models import Count, Max, OuterRef, Q, QuerySet, Subquery

from conversations.index import keeping
from conversations.masking import masked
from conversations.models import CHANGES, OPENS_TURN, Event, Outcome, Thread, Touch, addresses
from conversations.models.fields import among
from conversations.models.threads import touches_of
from conversations.projects import catalog, spellings
from conversations.projects.catalog import Project

STORED_LAST_EDITS = 1001  # enough for fifty pages

RankedEdit = tuple[bool, float, int]  # an edit's key, after what puts the latest first and the undated last


@dataclass(frozen=True)
class ProjectFile:
    project: Project | None
    name: str  # from the top of its clone or worktree. Outside any project, it is the whole path.

    @classmethod
    def at(cls, path: str) -> "ProjectFile":
        parts = spellings.with_slashes(path).split("/")
        for depth in range(len(parts) - 1, 1, -1):
            if location := catalog.for_rows().recorded("/".join(parts[:depth])):
                return cls(location.project, posixpath.join(location.folder, *parts[depth:]))
        return cls(None, path)

    @property
    def path(self) -> str:
        """Where it lies in its project's main directory."""
        if self.project is None:
            return self.name
        folder = catalog.for_rows().folder_of(self.project.main)
        top = spellings.with_slashes(self.project.main).removesuffix(folder)
        return posixpath.join(top, self.name)


@dataclass
class ChangedFile:
    file: ProjectFile
    path: str  # as one of the sessions named it
    edits: int = 0
    threads: set[int] = field(default_factory=set)


@dataclass
class EditingSession:
    thread: Thread
    last_edit: Event
    prompt: Event | None  # that led to its last edit
    files: list[ChangedFile]

    @property
    def edits(self) -> int:
        return sum(changed.edits for changed in self.files)

    @property
    def at(self) -> datetime | None:
        return self.last_edit.at or self.thread.updated_at


def everywhere() -> QuerySet[Touch]:
    """Leaves out failed edits and a fork's copies. A shell command that fails may well have changed files first."""
    may_have_written = Q(event__call__is_shell=True) | ~Q(event__call__outcome=Outcome.FAILED)
    return Touch.objects.filter(may_have_written, operation__in=CHANGES, event__inherited=False)


def made_in(project: Project) -> QuerySet[Touch]:
    return everywhere().filter(event__thread__project__in=among(project.paths))


def paths_of(path: str) -> list[str]:
    """Returns the paths under which sessions changed a file. `path` may be masked, as it is in a link."""
    namesakes = everywhere().filter(name=spellings.folder_name(path)).values_list("path", flat=True).distinct()
    file = ProjectFile.at(next((other for other in namesakes if masked(other) == path), path))
    return sorted(other for other in namesakes if ProjectFile.at(other) == file)


def made_to(paths: list[str]) -> QuerySet[Touch]:
    names = sorted({spellings.folder_name(path) for path in paths})  # Only names have an index.
    return everywhere().filter(name__in=among(names), path__in=among(paths))


def by_file(touches: QuerySet[Touch]) -> list[ChangedFile]:
    """Returns the files that were changed, the most changed first. Those outside any project come last."""
    return _merged(list(touches.values_list("event__thread", "path").annotate(Count("event", distinct=True))))


def _merged(counts: list[tuple[int, str, int]]) -> list[ChangedFile]:
    files: dict[ProjectFile, ChangedFile] = {}
    for thread, path, edits in counts:
        file = ProjectFile.at(path)
        changed = files.setdefault(file, ChangedFile(file, path))
        changed.edits += edits
        changed.threads.add(thread)
    return sorted(files.values(), key=lambda changed: (changed.file.project is None, -changed.edits, changed.file.name))


def last_edits_among(touches: QuerySet[Touch]) -> QuerySet[Touch, int]:
    """Returns the key of each session's last edit among some changes, the latest first."""
    sessions: QuerySet[Any] = _by_thread(touches).order_by("-last_at", "last_edit")
    return sessions.values_list("last_edit", flat=True)


def last_edits_everywhere(start: int, stop: int) -> list[int]:
    """Returns that slice of what `last_edits_among` would for all changes."""
    if stop > STORED_LAST_EDITS:
        return list(last_edits_among(everywhere())[start:stop])
    return [edit for _, _, edit in _last_edits()[start:stop]]


def _latest_of(blocks: list[list[RankedEdit]]) -> list[RankedEdit]:
    return sorted(chain.from_iterable(blocks))[:STORED_LAST_EDITS]


@keeping.in_blocks(_latest_of)
def _last_edits(threads: QuerySet[Thread]) -> list[RankedEdit]:
    keys = touches_of(list(threads.values_list("pk", flat=True)))
    rows = _by_thread(everywhere().filter(pk__in=keys)).values_list("last_at", "last_edit")
    return [(at is None, -at.timestamp() if at else 0, edit) for at, edit in rows]


def _by_thread(touches: QuerySet[Touch]) -> Any:
    return touches.values("event__thread").annotate(last_at=Max("event__at"), last_edit=Max("event"))


def sessions_ending_with(last_edits: list[int], touches: QuerySet[Touch]) -> list[EditingSession]:
    """Describes the sessions that made these edits, by their changes among `touches`."""
    listed = touches.filter(pk__in=touches_of([addresses.thread_of(edit) for edit in last_edits]))
    counts = defaultdict(list)
    for thread, path, edits in listed.values_list("event__thread", "path").annotate(Count("event", distinct=True)):
        counts[thread].append((thread, path, edits))
    events = Event.objects.select_related("thread").defer("text").in_bulk(last_edits)
    prompts = _prompts_before(last_edits)
    return [
        EditingSession(edit.thread, edit, prompts.get(edit.thread_id), _merged(counts[edit.thread_id]))
        for edit in (events[key] for key in last_edits)
    ]


def _prompts_before(edits: list[int]) -> dict[int, Event]:
    """Returns the prompt that led to each edit, by its thread."""
    earlier = Event.objects.filter(OPENS_TURN, thread=OuterRef("thread"), pk__lt=OuterRef("pk")).order_by("-pk")
    keys = Event.objects.filter(pk__in=among(edits)).values(prompt=Subquery(earlier.values("pk")[:1]))
    return {prompt.thread_id: prompt for prompt in Event.objects.filter(pk__in=keys)}
