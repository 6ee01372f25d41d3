"""Asks a real repository about a commit. Only plumbing commands are run, so no hook, pager or diff driver starts."""

import os
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

TIMEOUT_SECONDS = 10


def _git(folder: Path, *arguments: str) -> str:
    """Empty if the command fails."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # A partial clone would otherwise fetch what it lacks, and nothing may leave the machine.
    environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_LITERAL_PATHSPECS": "1"}
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace")


def _time(listing: str) -> datetime | None:
    return datetime.fromtimestamp(int(listing.split()[-1]), UTC) if listing else None


@dataclass
class Commit:
    root: Path
    sha: str

    @classmethod
    def find(cls, folder: Path, name: str) -> "Commit | None":
        found = _git(folder, "rev-parse", "--show-toplevel", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return cls(Path(found.splitlines()[0]), found.splitlines()[-1]) if found else None

    def checkouts(self) -> list[str]:
        """The repository's own folder and its other work trees."""
        lines = _git(self.root, "worktree", "list", "--porcelain").splitlines()
        return [str(self.root), *(line.removeprefix("worktree ") for line in lines if line.startswith("worktree "))]

    def files(self) -> list[str]:
        listing = _git(self.root, "diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", self.sha)
        return listing.split("\0")[:-1]

    def made_at(self) -> datetime | None:
        return _time(_git(self.root, "rev-list", "-1", "--format=%ct", self.sha))

    def previous_change(self, file: str) -> datetime | None:
        # The author's time: a rebase gives every commit a new committer time, later than the edits that follow it.
        return _time(_git(self.root, "rev-list", "-1", "--format=%at", f"{self.sha}^@", "--", file))
