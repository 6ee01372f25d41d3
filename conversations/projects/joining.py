"""The rules by which directories are joined, the surest first. A wrong join is worse than a missed one.

A *place* is a directory in the spelling by which it is compared. No rule joins by a folder's name alone.
"""

from collections import Counter, defaultdict
from collections.abc import Callable

from conversations.models.projects import ProjectCorrection
from conversations.projects import spellings, worktrees
from conversations.projects.evidence import Evidence
from conversations.projects.groups import Group, Groups
from conversations.projects.paths import is_below

Action = ProjectCorrection.Action
SHORT_ID = 7
# Among many commits, one short id is shared by chance. A whole id is noted in both lengths, and so is enough.
MIN_SHARED_COMMITS = 2
MAX_COMPARED = 8  # of the groups that share one commit, as the copies of a popular template do


class Joiner:
    """Works the groups out when it is made. `may_name` says whether a directory without threads may be shown."""

    def __init__(self, evidence: Evidence, may_name: Callable[[str], bool] = lambda directory: True) -> None:
        self.evidence = evidence
        self.may_name = may_name
        self.groups = Groups()
        self.spelling: dict[str, str] = {}  # of each place, as it is shown
        self.tops: dict[str, str] = {}  # of the checkout that each place is known to lie in
        self.mains: dict[str, str] = {}  # the main worktree of each linked one
        self.seen_on_disk: set[str] = set()
        self.in_git = set(map(spellings.place_of, evidence.on_a_branch))
        self.places_by_remote: dict[str, list[str]] = defaultdict(list)
        self.split_off = {
            spellings.place_of(correction.project)
            for correction in evidence.corrections
            if correction.action == Action.SPLIT
        }
        for directory in sorted(evidence.threads, key=lambda directory: (-evidence.threads[directory], directory)):
            self._add(directory)
        self._note_identities()
        self._join_by_disk()
        self._join_by_worktree_path()
        self._join_by_remote()
        self._join_by_root_commit()
        self._join_by_commits()
        self._join_by_address()
        self._join_subdirectories()
        self._join_by_worktree_name()
        self._choose_mains()
        self._apply_corrections()

    def _add(self, directory: str) -> str:
        place = spellings.place_of(directory)
        self.spelling.setdefault(place, directory)
        self.groups.of(place)
        return place

    def _known(self, directories: list[str]) -> list[str]:
        return [spellings.place_of(directory) for directory in directories if directory in self.evidence.threads]

    def _note_identities(self) -> None:
        for remote, directories in self.evidence.remotes.items():
            self.places_by_remote[remote] += self._known(directories)
        for sighting in self.evidence.sightings:
            place = spellings.place_of(sighting.project)
            if sighting.remote:
                self.places_by_remote[sighting.remote].append(place)
            if sighting.root_commit:
                self.groups.of(place).root_commits.add(sighting.root_commit)
        for remote, places in self.places_by_remote.items():
            self.in_git.update(places)
            for place in places:
                self.groups.of(place).remotes.add(remote)

    def _side(self, place: str) -> str:
        """Returns the nearest directory around a place that the user has split off, if any."""
        return max((top for top in self.split_off if is_below(place, top)), key=len, default="")

    def _join(self, place: str, target: str, reason: str) -> None:
        if self._side(place) == self._side(target):
            self.groups.join(place, target, reason)

    def _join_unless_contradicted(self, place: str, target: str, reason: str) -> None:
        if not self.groups.of(place).contradicts(self.groups.of(target)):
            self._join(place, target, reason)

    def _join_by_disk(self) -> None:
        for sighting in self.evidence.sightings:
            place = spellings.place_of(sighting.project)
            self.seen_on_disk.add(place)
            if not self.may_name(sighting.top):
                continue
            top = self._add(sighting.top)
            self.seen_on_disk.add(top)
            self.in_git.add(top)
            self.tops[place] = top
            self._join(place, top, "one lies in the other's checkout, as seen on disk")
            if sighting.main != sighting.top and self.may_name(sighting.main):
                main = self._add(sighting.main)
                self.seen_on_disk.add(main)
                self.in_git.add(main)
                self.mains[top] = main
                self._join(top, main, "worktrees of one clone, as seen on disk")

    def _unseen_worktrees(self) -> list[tuple[str, worktrees.Worktree]]:
        unseen = [place for place in self.spelling if place not in self.seen_on_disk]
        found = [(place, worktrees.by_convention(spellings.with_slashes(self.spelling[place]))) for place in unseen]
        return [(place, worktree) for place, worktree in found if worktree]

    def _join_by_worktree_path(self) -> None:
        for place, worktree in self._unseen_worktrees():
            owner = spellings.place_of(worktree.owner)
            is_believed = worktree.is_certain or owner in self.in_git
            if worktree.owner and is_believed and not spellings.is_shared_folder(owner):
                top = spellings.place_of(worktree.top)
                self.tops[place] = top
                if self.may_name(worktree.owner):
                    self._add(worktree.owner)
                    self.in_git.add(owner)
                    self._join_unless_contradicted(place, owner, "a worktree, by where it is kept")
                    self.mains[top] = owner

    def _join_by_remote(self) -> None:
        for remote, places in sorted(self.places_by_remote.items()):
            # Root commits may differ here, since a history can be rewritten.
            self._join_all(places, f"the same remote, {remote}", Group.is_named_otherwise)

    def _join_by_root_commit(self) -> None:
        places_by_root = defaultdict(list)
        for sighting in self.evidence.sightings:
            if sighting.root_commit:
                places_by_root[sighting.root_commit].append(spellings.place_of(sighting.project))
        for root, places in sorted(places_by_root.items()):
            self._join_all(places, f"the same root commit, {root[:SHORT_ID]}", Group.contradicts)

    def _join_all(self, places: list[str], reason: str, must_stay_apart: Callable[[Group, Group], bool]) -> None:
        """Joins each place to the first of the others that it may be joined to."""
        apart: list[str] = []
        for place in sorted(places):
            for other in apart:
                if not must_stay_apart(self.groups.of(place), self.groups.of(other)):
                    self._join(place, other, reason)
            if all(self.groups.of(other) is not self.groups.of(place) for other in apart):
                apart.append(place)

    def _join_by_commits(self) -> None:
        shared: dict[tuple[str, str], list[str]] = defaultdict(list)
        for commit, directories in self.evidence.commits.items():
            one_for_each_group = {self.groups.of(place): place for place in self._known(directories)}
            places = sorted(one_for_each_group.values())
            for number, place in enumerate(places):
                for other in places[: min(number, MAX_COMPARED)]:
                    shared[place, other].append(commit)
        for (place, other), commits in sorted(shared.items(), key=lambda pair: (-len(pair[1]), pair[0])):
            if len(commits) >= MIN_SHARED_COMMITS:
                reason = f"git showed the same commits in both, such as {commits[0][:SHORT_ID]}"
                self._join_unless_contradicted(place, other, reason)

    def _join_by_address(self) -> None:
        """An address may be made up, so it counts only towards a repository that has a remote of that name."""
        for address, directories in self.evidence.addresses.items():
            places = self._known(directories)
            candidates = self.places_by_remote.get(address) or places
            published = [place for place in candidates if self._is_published_as(place, address)]
            if len({self.groups.of(place) for place in published}) == 1:
                for place in places:
                    reason = f"its README or manifest gives the repository's address, {address}"
                    self._join_unless_contradicted(place, published[0], reason)

    def _is_published_as(self, place: str, address: str) -> bool:
        return self.groups.of(place).remote_names == {spellings.bare_name(address)}

    def _join_subdirectories(self) -> None:
        for place in sorted(self.spelling.keys() - self.seen_on_disk - self.tops.keys()):
            repositories = (folder for folder in spellings.places_above(place) if folder in self.in_git)
            above = next(repositories, None)
            if above is None or spellings.is_shared_folder(above) or self._is_own_repository(place, above):
                continue
            self._join_unless_contradicted(place, above, "one lies in the other, which is in git")
            if self.groups.of(place) is self.groups.of(above):
                self.tops[place] = self.tops.get(above, above)

    def _is_own_repository(self, place: str, above: str) -> bool:
        """A folder with a remote is a repository of its own, unless the one around it is known to have that too."""
        return bool(self.groups.of(place).remotes) and self.groups.of(place) is not self.groups.of(above)

    def _join_by_worktree_name(self) -> None:
        """Joins a worktree that names its repository, if exactly one repository in that home has the name."""
        by_name = defaultdict(list)
        for place in sorted(self.in_git):
            if self.tops.get(place, place) == place and not worktrees.by_convention(place):
                by_name[spellings.folder_name(place).lower()].append(place)
        for place, worktree in self._unseen_worktrees():
            if not worktree.name:
                continue
            top = spellings.place_of(worktree.top)
            self.tops[place] = top
            home = spellings.place_of(worktree.home)
            owners = [owner for owner in by_name[worktree.name.lower()] if is_below(owner, home)]
            if len({self.groups.of(owner) for owner in owners}) == 1:
                self._join_unless_contradicted(place, owners[0], "a worktree, kept under the repository's name")
                self.mains[top] = owners[0]

    def _choose_mains(self) -> None:
        """The main directory is that of the clone with the most threads, counting its worktrees and subdirectories."""
        threads: Counter[str] = Counter()
        for directory, count in self.evidence.threads.items():
            place = spellings.place_of(directory)
            top = self.tops.get(place, place)
            threads[self.mains.get(top, top)] += count

        def rank(place: str) -> tuple[object, ...]:
            is_worktree = worktrees.by_convention(place) is not None
            return is_worktree, -threads[place], place not in self.seen_on_disk, len(place), place

        for group in self.groups.all():
            group.main = min(group.places, key=rank)

    def _apply_corrections(self) -> None:
        corrections = self.evidence.corrections
        for number, correction in enumerate(corrections):
            place = spellings.place_of(correction.project)
            target = spellings.place_of(correction.target)
            if place not in self.spelling:
                continue
            if correction.action == Action.RENAME:
                self.groups.of(place).name = correction.name
            elif correction.action == Action.JOIN and target in self.spelling:
                is_undone = any(_parts(later, place, target) for later in corrections[number:])
                if not is_undone:
                    self.groups.join(place, target, "you joined them")


def _parts(correction: ProjectCorrection, place: str, other: str) -> bool:
    """Tells whether a correction is a split that leaves two places on different sides."""
    top = spellings.place_of(correction.project)
    return correction.action == Action.SPLIT and is_below(place, top) != is_below(other, top)
