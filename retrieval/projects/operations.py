from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from conversations import access, index, journal, projects
from conversations.lib import validation
from conversations.lib.errors import NotFoundError, UsageError
from conversations.lib.operations import operation
from conversations.lib.options import REQUIRED, option
from conversations.masking import masked_line
from conversations.models.projects import ProjectCorrection
from conversations.projects import catalog, spellings
from conversations.projects.catalog import Project
from retrieval import threads
from retrieval.projects.answers import ProjectList, describe

Action = ProjectCorrection.Action
MAX_NAME = 100


@dataclass(frozen=True)
class ProjectListRequest:
    project: str = option("", str, "only this one: a directory or a name", metavar="DIR")
    limit: int = option(50, int, "how many projects, the latest first", minimum=1)


@operation(tool="project_list", route="GET /projects")
def list_projects(request: ProjectListRequest) -> ProjectList:
    """List the projects. Each is a repository, with its clones and worktrees and the reason why each belongs to it."""
    with index.reading() as has_archive:
        if not has_archive:
            return ProjectList([])
        found = catalog.current().projects
        if request.project:
            wanted = catalog.current().directories_concerning(request.project)
            found = [project for project in found if wanted.intersection(project.paths)]
            if not found:
                raise _unknown(request.project)
        described = describe(found)
        return ProjectList(described[: request.limit], left_out=len(described[request.limit :]))


@dataclass(frozen=True)
class JoinRequest:
    joined: str = option(REQUIRED, str, "a directory or a name", positional=True, metavar="PROJECT")
    into: str = option(REQUIRED, str, "the project that keeps its name and its main directory", positional=True)


@operation(role=access.MAINTAINER)
def join(request: JoinRequest) -> ProjectList:
    """Make one project part of another. What tokens see, and what `forget` removes, stays as it is."""
    with _correcting():
        joined = _one(request.joined)
        into = _one(request.into)
        if joined is into:
            raise UsageError("Those are one project already.")
        journal.append(ProjectCorrection.KIND, {"action": Action.JOIN.value, "project": joined.main, "into": into.main})
        return _as_they_stand(into.main)


@dataclass(frozen=True)
class ProjectSplitRequest:
    directory: str = option(REQUIRED, str, "one of a project's directories", positional=True, metavar="DIR")


@operation(role=access.MAINTAINER)
def split(request: ProjectSplitRequest) -> ProjectList:
    """Make a directory, with all below it, a project of its own, whatever the evidence says."""
    with _correcting():
        directory = catalog.absolute(request.directory)
        location = catalog.current().recorded(directory)
        if location is None:
            raise _unknown(request.directory)
        place = spellings.place_of(directory)
        rest = [other.path for other in location.project.directories if not projects.is_below(other.place, place)]
        if not rest:
            raise UsageError("Its project has no directory outside it, so there is nothing to split it from.")
        body = {"action": Action.SPLIT.value, "project": validation.path("The directory", directory)}
        journal.append(ProjectCorrection.KIND, body)
        return _as_they_stand(directory, *rest)


@dataclass(frozen=True)
class ProjectRenameRequest:
    renamed: str = option(REQUIRED, str, "a directory or a name", positional=True, metavar="PROJECT")
    name: str = option(REQUIRED, str, "an empty one gives it its folder's name back", positional=True, is_stored=True)


@operation(role=access.MAINTAINER)
def rename(request: ProjectRenameRequest) -> ProjectList:
    """Give a project the name by which it is shown, and which --project takes."""
    name = validation.line("The name", request.name, MAX_NAME)
    if projects.is_path(name) or spellings.is_absolute(name):
        raise UsageError("The name must not look like a directory. Nothing was stored.")
    with _correcting():
        main = _one(request.renamed).main
        journal.append(ProjectCorrection.KIND, {"action": Action.RENAME.value, "project": main, "name": name})
        return _as_they_stand(main)


@contextmanager
def _correcting() -> Iterator[None]:
    with index.reading() as has_archive:
        if not has_archive:
            raise NotFoundError(threads.EMPTY_ARCHIVE)
        yield


def _one(asked: str) -> Project:
    if projects.is_path(asked) or spellings.is_absolute(asked):
        location = catalog.current().locate(catalog.absolute(asked))
        fitting = [location.project] if location else []
    else:
        fitting = catalog.current().named(asked)
    if not fitting:
        raise _unknown(asked)
    if len(fitting) > 1:
        listed = ", ".join(masked_line(project.main, 80) for project in fitting[:5])
        raise UsageError(f"Several projects are named {masked_line(asked, 80)!r}: {listed}. Give the directory.")
    return fitting[0]


def _unknown(asked: str) -> NotFoundError:
    return NotFoundError(f"No project has {masked_line(asked, 200)!r}. `threadark projects` lists them.")


def _as_they_stand(*directories: str) -> ProjectList:
    locations = filter(None, map(catalog.current().recorded, directories))
    return ProjectList(describe(list(dict.fromkeys(location.project for location in locations))))
