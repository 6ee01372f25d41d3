"""Asks a real repository about a commit."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from conversations.lib import git


def _time(listing: str) -> datetime | None:
    return datetime.fromtimestamp(int(listing.split()[-1]), UTC) if listing else None


@dataclass
class Commit:
    root: Path
    sha: str

    @classmethod
    def find(cls, folder: Path, name: str) -> "Commit | None":
        found = git.ask(folder, "rev-parse", "--show-toplevel", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return cls(Path(found.splitlines()[0]), found.splitlines()[-1]) if found else None

    def checkouts(self) -> list[str]:
        """The repository's own folder and its other work trees."""
        lines = git.ask(self.root, "worktree", "list", "--porcelain").splitlines()
        return [str(self.root), *(line.removeprefix("worktree ") for line in lines if line.startswith("worktree "))]

    def files(self) -> list[str]:
        listing = git.ask(self.root, "diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", self.sha)
        return listing.split("\0")[:-1]

    def made_at(self) -> datetime | None:
        return _time(git.ask(self.root, "rev-list", "-1", "--format=%ct", self.sha))

    def previous_change(self, file: str) -> datetime | None:
        # The author's time: a rebase gives every commit a new committer time, later than the edits that follow it.
        return _time(git.ask(self.root, "rev-list", "-1", "--format=%at", f"{self.sha}^@", "--", file))
