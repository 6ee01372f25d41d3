"""Where harnesses and editors put worktrees. A path of such a shape says whose it is, even after it is deleted."""

import re
from dataclasses import dataclass

# These are made only in or beside a repository.
OF_REPOSITORY = re.compile(
    r"(?P<owner>.+?)(?:/\.(?:claude|gemini)/worktrees|(?<!/)\.worktrees|(?<!/)__worktrees)/[^/]+(?=/|$)"
)
# People also gather the worktrees of several repositories in such folders.
OF_FOLDER = re.compile(r"(?P<owner>.+?)(?:/\.worktrees|/\.conductor|(?<!/)-worktrees)/[^/]+(?=/|$)")
# These lie in the home directory, and give only the repository's name.
BY_NAME = (
    re.compile(r"(?P<home>.+?)/\.codex/worktrees/[^/]+/(?P<name>[^/]+)"),
    re.compile(
        r"(?P<home>.+?)/(?:\.cursor/worktrees|\.claude-worktrees|\.windsurf/worktrees|conductor/workspaces)"
        r"/(?P<name>[^/]+)/[^/]+"
    ),
)


@dataclass(frozen=True)
class Worktree:
    top: str
    owner: str = ""  # the directory that it seems to belong to
    is_certain: bool = False  # whether the path alone proves that the owner is its repository
    name: str = ""  # of its repository, if the path gives no owner
    home: str = ""


def by_convention(path: str) -> Worktree | None:
    """Returns the worktree that a path with forward slashes lies in, if its shape says so."""
    for pattern in BY_NAME:
        if found := pattern.match(path):
            return Worktree(found[0], name=found["name"], home=found["home"])
    if found := OF_REPOSITORY.match(path):
        return Worktree(found[0], found["owner"], is_certain=True)
    if found := OF_FOLDER.match(path):
        return Worktree(found[0], found["owner"])
    return None
