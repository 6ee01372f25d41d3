"""What this machine's disk says about the repository that a directory lies in."""

import os
from dataclasses import dataclass
from pathlib import Path

from conversations.lib import git
from conversations.projects import spellings

MAX_POINTER_BYTES = 4096


@dataclass(frozen=True)
class Checkout:
    """A clone or one of its worktrees."""

    top: Path
    git_folder: Path
    common_folder: Path  # which all the worktrees of a clone share

    @property
    def main(self) -> Path:
        """The top of the main worktree. A bare repository stands for itself."""
        if self.git_folder == self.common_folder:
            return self.top
        is_hidden = self.common_folder.name.startswith(".")
        return self.common_folder.parent if is_hidden else self.common_folder

    def description(self) -> dict[str, str]:
        """Asks git, and returns the fields of a `Sighting`."""
        return {
            "top": str(self.top),
            "main": str(self.main),
            "root_commit": self.root_commit(),
            "remote": self.remote(),
        }

    def state(self) -> str:
        """Returns text that changes if the remote or the root commit may have. It does not run git."""
        config = (self.common_folder / "config").stat()
        has_commits = (self.git_folder / "logs").exists()
        return repr([self.top, self.common_folder, config.st_ino, config.st_mtime_ns, has_commits])

    def remote(self) -> str:
        return spellings.remote_of(git.ask(self.top, "config", "--local", "--get", "remote.origin.url"))

    def root_commit(self) -> str:
        """Returns the first commit. A shallow clone has none, since its history starts anywhere."""
        if (self.common_folder / "shallow").exists():
            return ""
        return git.ask(self.top, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--").strip()


def around(directory: str) -> Checkout | None:
    """Finds the checkout that holds an existing directory, without running git."""
    try:
        real = Path(directory).resolve(strict=True)
        top = next((folder for folder in (real, *real.parents) if (folder / ".git").exists()), None)
        if top is None or (top != real and _holds_everything(top)):
            return None
        git_folder = _pointed_at(top / ".git") or top / ".git"
        common_folder = _pointed_at(git_folder / "commondir") or git_folder
        if not (common_folder / "config").is_file():
            return None
        return Checkout(_as_reached(top, Path(directory)), git_folder, common_folder)
    except (OSError, ValueError, RuntimeError):  # It is gone, closed to this user, no path at all, or a loop of links.
        return None


def _holds_everything(top: Path) -> bool:
    return top == Path.home().resolve() or spellings.is_shared_folder(spellings.place_of(str(top)))


def _pointed_at(file: Path) -> Path | None:
    """Follows one of the one-line files by which git leads from a worktree to its repository."""
    if not file.is_file():
        return None
    with file.open("rb") as pointer:
        target = os.fsdecode(pointer.readline(MAX_POINTER_BYTES)).removeprefix("gitdir: ").rstrip("\r\n")
    return (file.parent / target).resolve()


def _as_reached(top: Path, directory: Path) -> Path:
    """Keeps the links in a path, since transcripts name a directory as the user reached it."""
    return next((folder for folder in (directory, *directory.parents) if folder.resolve() == top), top)
