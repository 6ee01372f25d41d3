"""Places, gathered into groups. A group remembers what its repository is known by, and why each place is in it."""

from collections import defaultdict
from dataclasses import dataclass, field

from conversations.projects import spellings


@dataclass(eq=False)
class Group:
    places: list[str]
    remotes: set[str] = field(default_factory=set)
    root_commits: set[str] = field(default_factory=set)
    main: str = ""  # a place
    name: str = ""  # if the user has given one

    @property
    def remote_names(self) -> set[str]:
        """A fork, a mirror and a repository that has moved to another owner all keep the name."""
        return {spellings.bare_name(remote) for remote in self.remotes}

    def contradicts(self, other: "Group") -> bool:
        return _differ(self.remote_names, other.remote_names) or _differ(self.root_commits, other.root_commits)

    def is_named_otherwise(self, other: "Group") -> bool:
        return _differ(self.remote_names, other.remote_names)


@dataclass(frozen=True)
class Link:
    place: str  # at its other end
    reason: str


class Groups:
    def __init__(self) -> None:
        self.by_place: dict[str, Group] = {}
        self.links: dict[str, list[Link]] = defaultdict(list)

    def of(self, place: str) -> Group:
        if place not in self.by_place:
            self.by_place[place] = Group([place])
        return self.by_place[place]

    def all(self) -> list[Group]:
        return list(dict.fromkeys(self.by_place.values()))

    def join(self, place: str, target: str, reason: str) -> None:
        """Moves the whole group of `place` into that of `target`."""
        moved = self.of(place)
        group = self.of(target)
        if moved is group:
            return
        group.places += moved.places
        group.remotes |= moved.remotes
        group.root_commits |= moved.root_commits
        group.name = group.name or moved.name
        self.by_place |= dict.fromkeys(moved.places, group)
        self.links[place].append(Link(target, reason))
        self.links[target].append(Link(place, reason))

    def links_towards_main(self, group: Group) -> dict[str, Link]:
        """Returns, for each place but the main one, the link that ties it to the rest."""
        found: dict[str, Link] = {}
        waiting = [group.main]
        while waiting:
            place = waiting.pop()
            for link in self.links[place]:
                if link.place != group.main and link.place not in found:
                    found[link.place] = Link(place, link.reason)
                    waiting.append(link.place)
        return found


def _differ(ours: set[str], theirs: set[str]) -> bool:
    """Sets that merely overlap differ too: a folder that has held two repositories must not tie them together."""
    return bool(ours and theirs) and ours != theirs
