"""The archive's projects, each with its directories.

They are worked out from what the current grant may see, so a join never shows a token anything more.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q

from conversations import access, index
from conversations.index import keeping
from conversations.masking import masked_line
from conversations.models.fields import among
from conversations.projects import checkouts, evidence, paths, spellings, worktrees
from conversations.projects.groups import Group
from conversations.projects.joining import Joiner


@dataclass(frozen=True)
class Directory:
    path: str  # as it was recorded
    folder: str  # where it lies in its clone or worktree. Empty at the top.
    joined_to: str  # another directory of the project. Empty for the main one.
    reason: str

    @cached_property
    def place(self) -> str:
        return spellings.place_of(self.path)


@dataclass(frozen=True, eq=False)
class Project:
    name: str
    main: str  # its main directory
    directories: list[Directory]
    remotes: list[str]
    root_commits: list[str]

    @property
    def paths(self) -> list[str]:
        return [directory.path for directory in self.directories]


@dataclass(frozen=True)
class Location:
    project: Project
    folder: str  # within a clone or worktree. Empty at the top.


class Catalog:
    def __init__(self, found: evidence.Evidence) -> None:
        joiner = Joiner(found, access.may_see)
        spelled: dict[str, list[str]] = defaultdict(list)
        for directory in sorted({*found.threads, *joiner.spelling.values()}):
            spelled[spellings.place_of(directory)].append(directory)
        self.projects = [_project(group, joiner, spelled) for group in joiner.groups.all()]
        self._by_place = {
            directory.place: Location(project, directory.folder)
            for project in self.projects
            for directory in project.directories
        }

    def recorded(self, directory: str) -> Location | None:
        """Returns where a directory that the archive knows belongs. It does not look at the disk."""
        return self._by_place.get(spellings.place_of(directory))

    def main_of(self, directory: str) -> str:
        location = self.recorded(directory)
        return location.project.main if location else directory

    def beside(self, directory: str) -> list[str]:
        """Returns all the directories of a recorded directory's project."""
        location = self.recorded(directory)
        return location.project.paths if location else [directory]

    def folder_of(self, directory: str) -> str:
        location = self.recorded(directory)
        return location.folder if location else ""

    def locate(self, directory: str) -> Location | None:
        """Returns where any directory belongs, even a new worktree or clone. Only a new clone makes it run git."""
        if location := self.recorded(directory):
            return location
        checkout = checkouts.around(directory) if access.may_see(directory) else None
        if checkout is None:
            return self._locate_by_path(directory)
        known = self.recorded(str(checkout.top)) or self.recorded(str(checkout.main))
        project = known.project if known else self._cloned_in(checkout)
        return Location(project, _folder(directory, str(checkout.top))) if project else None

    def _locate_by_path(self, directory: str) -> Location | None:
        worktree = worktrees.by_convention(spellings.with_slashes(directory))
        if worktree and worktree.is_certain and (owner := self.recorded(worktree.owner)):
            return Location(owner.project, _folder(directory, worktree.top))
        return None

    def _cloned_in(self, checkout: checkouts.Checkout) -> Project | None:
        remote = checkout.remote()
        fitting = [project for project in self.projects if remote in project.remotes]
        if not fitting and any(project.root_commits for project in self.projects):
            clone = Group([], {remote} - {""}, {checkout.root_commit()})
            fitting = [
                project
                for project in self.projects
                if project.root_commits
                and not clone.contradicts(Group([], set(project.remotes), set(project.root_commits)))
            ]
        # A folder that has held other repositories too is the answer only if there is no better one.
        fewest = min((len(project.remotes) for project in fitting), default=0)
        fitting = [project for project in fitting if len(project.remotes) == fewest]
        return fitting[0] if len(fitting) == 1 else None

    def directories(self, asked: str) -> set[str]:
        """Returns the recorded directories that a path or a name stands for, as `--project` takes it."""
        if not (paths.is_path(asked) or spellings.is_absolute(asked)):
            return self._directories_named(asked)
        path = absolute(asked)
        place = spellings.place_of(path)
        location = self.locate(path)
        found = set()
        for project in self.projects:
            is_wholly_inside = paths.is_below(spellings.place_of(project.main), place)
            for directory in project.directories:
                if is_wholly_inside or paths.is_below(directory.place, place):
                    found.add(directory.path)
        if location:
            found |= {
                directory.path
                for directory in location.project.directories
                if paths.is_below(f"/{directory.folder}", f"/{location.folder}")
            }
        return found

    def _directories_named(self, name: str) -> set[str]:
        found = {path for project in self.named(name) for path in project.paths}
        recorded = (path for project in self.projects for path in project.paths)
        return found | {path for path in recorded if paths.holds(name, spellings.with_slashes(path))}

    def named(self, name: str) -> list[Project]:
        """Returns the projects that have this name, or a clone or worktree whose path ends with it."""
        ending = f"/{name.strip('/')}".lower()
        return [
            project
            for project in self.projects
            if project.name.lower() == name.lower()
            or any(f"/{top.place}".lower().endswith(ending) for top in project.directories if not top.folder)
        ]

    def directories_concerning(self, asked: str) -> set[str]:
        """Returns the directories whose memory holds in `asked`: its own, and those above it in any checkout."""
        found = self.directories(asked)
        if paths.is_path(asked) and (location := self.locate(absolute(asked))):
            found |= {
                directory.path
                for directory in location.project.directories
                if paths.is_below(f"/{location.folder}", f"/{directory.folder}")
            }
        return found


def current() -> Catalog:
    with index.reading() as has_archive:
        return _catalog() if has_archive else Catalog(evidence.Evidence())


@keeping.until_any_change
def _catalog() -> Catalog:
    return Catalog(evidence.gather())


@index.once_per_view
def for_rows() -> Catalog:
    """Returns the catalog for describing rows that were just read. It costs nothing to call for each of them."""
    return current()


def thread_filter(asked: str) -> Q:
    """Returns the condition on threads that `--project` stands for."""
    return Q(project__in=among(sorted(current().directories(asked))))


def directories_of(directory: str) -> list[str]:
    """Returns every directory of the project that a directory on this machine belongs to, the main one first.

    It may be a subdirectory, or a worktree or clone that the archive has never seen. If it belongs to no project, the
    list is empty. The paths are not masked.
    """
    location = current().locate(absolute(directory))
    return location.project.paths if location else []


def directory_for(asked: str, known: Iterable[str]) -> str:
    """Returns the one directory under which to store something. A project's name stands for its main directory."""
    named = [] if paths.is_path(asked) else current().named(asked)
    if len(named) == 1:
        return named[0].main
    return paths.directory_for(asked, [*known, *(project.main for project in named)])


def shown_name(directory: str) -> str:
    """Returns the name of a directory's project, masked and cut to fit a line."""
    location = for_rows().recorded(directory)
    return masked_line(location.project.name, 30) if location else paths.name_of(directory)


def absolute(directory: str) -> str:
    """Completes a relative path, and leaves one from Windows as it is."""
    return directory if spellings.is_absolute(directory) else paths.absolute(directory)


def _project(group: Group, joiner: Joiner, spelled: dict[str, list[str]]) -> Project:
    links = joiner.groups.links_towards_main(group)
    directories = []
    for place in [group.main, *sorted(links)]:
        usual = joiner.spelling[place]
        top = joiner.tops.get(place, place)
        is_split_off = paths.is_below(group.main, top) and paths.is_below(place, group.main)
        folder = _folder(usual, group.main if is_split_off else top)
        if link := links.get(place):
            directories.append(Directory(usual, folder, joiner.spelling[link.place], link.reason))
        else:
            directories.append(Directory(usual, folder, "", ""))
        others = [path for path in spelled[place] if path != usual]
        directories += [Directory(path, folder, usual, "another spelling of the same place") for path in others]
    main = joiner.spelling[group.main]
    name = group.name or spellings.folder_name(main)
    return Project(name, main, directories, sorted(group.remotes), sorted(group.root_commits))


def _folder(directory: str, top: str) -> str:
    """Returns the path from the top of a checkout down to a directory, in the directory's own letter case."""
    place = spellings.place_of(directory)
    top_place = spellings.place_of(top)
    if place == top_place or not paths.is_below(place, top_place):
        return ""
    depth = len(place.removeprefix(top_place).strip("/").split("/"))
    return "/".join(spellings.with_slashes(directory).rstrip("/").split("/")[-depth:])
