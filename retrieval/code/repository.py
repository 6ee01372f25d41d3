"""Reads a real repository: its commits, and the files in its work tree.

Git is asked only about stored objects. Anything that compares them with the work tree would run its filters.
"""

import os.path
import re
import shutil
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from conversations import access
from conversations.lib import git
from conversations.lib.errors import ArchiveError, ForbiddenError, NotFoundError, UsageError
from conversations.masking import masked_line
from conversations.projects import absolute, is_below
from conversations.provider import SourceError

MAX_FILES = 300
MAX_CHANGED_LINES = 20_000
MAX_FILE_BYTES = 5_000_000
NO_HELPERS = ("--no-ext-diff", "--no-textconv")
# Git then reports a larger file as binary, without reading it.
SKIP_LARGE_FILES = ("-c", "core.bigFileThreshold=512k")
BLAMED_LINE = re.compile(r"^([0-9a-f]{40,64}) (\d+) (\d+).*\n((?:[^\t].*\n)*)\t", re.MULTILINE)


def require_git() -> None:
    if not shutil.which("git"):
        raise ArchiveError("git is not installed, or is not on the PATH.")


def may_open(path: str) -> bool:
    """Applies the token's scope to the disk, where a link inside a project may lead out of it."""
    projects = access.current().projects
    if not projects:
        return True
    target = os.path.realpath(path)
    return access.may_see(path) and any(is_below(target, os.path.realpath(project)) for project in projects)


def _require_open(path: str) -> None:
    if not may_open(path):
        raise ForbiddenError(f"This token is limited to {', '.join(access.current().projects)}.")


@dataclass
class FileChange:
    path: str
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Origin:
    """The commit that brought a line in."""

    sha: str
    authored_at: datetime
    committed_at: datetime
    file: str  # as it was called then
    number: int  # of the line, then
    is_boundary: bool  # A shallow clone's history ends here, so the line may be older.


@dataclass(frozen=True)
class Repository:
    root: Path
    is_shallow: bool

    @classmethod
    def at(cls, folder: str) -> "Repository":
        """Opens the repository that holds a folder, or raises an `ArchiveError` that says why it cannot."""
        folder = absolute(folder)
        _require_open(folder)
        name = masked_line(folder, 200)
        require_git()
        if not os.path.isdir(folder):  # noqa: PTH112
            raise NotFoundError(f"There is no directory {name}.")
        try:
            answer = git.demand(Path(folder), "rev-parse", "--is-shallow-repository", "--show-toplevel")
        except SourceError as error:
            raise NotFoundError(f"{name} is not in a git work tree ({masked_line(str(error), 200)}).") from None
        is_shallow, _, root = answer.removesuffix("\n").partition("\n")
        return cls(Path(root), is_shallow == "true")

    def commit(self, name: str) -> "Commit | None":
        sha = git.ask(self.root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()
        if not re.fullmatch("[0-9a-f]+", sha):
            return None
        header, _, message = git.ask(self.root, "cat-file", "commit", sha).partition("\n\n")
        parent = re.search(r"^parent ([0-9a-f]+)$", header, re.MULTILINE)
        time = re.search(r"^committer .*> (\d+) ", header, re.MULTILINE)
        return Commit(
            repository=self,
            sha=sha,
            parent=parent[1] if parent else "",
            subject=message.strip().partition("\n")[0],
            made_at=_time(time[1] if time else "0"),
        )

    def checkouts(self) -> list[str]:
        """Its own folder and its other work trees."""
        lines = git.ask(self.root, "worktree", "list", "--porcelain").splitlines()
        return [str(self.root), *(line.removeprefix("worktree ") for line in lines if line.startswith("worktree "))]

    def may_show(self, file: str) -> bool:
        """A token may be limited to one folder of a repository."""
        projects = access.current().projects
        return not projects or any(is_below(str(self.root / file), os.path.realpath(project)) for project in projects)

    def committed_lines(self, file: str, sha: str = "HEAD") -> list[str]:
        """Gives one blank line if the commit has no such file."""
        return git.ask(self.root, "cat-file", "blob", f"{sha}:{file}").removeprefix("\ufeff").split("\n")

    def origins(self, file: str, first: int, last: int) -> dict[int, Origin]:
        """Blames lines of the file as HEAD has it, and gives the answers by line number."""
        options = ("--line-porcelain", "--no-textconv", "--ignore-revs-file=", "-w", f"-L{first},{last}")
        listing = git.ask(self.root, "-c", "core.quotePath=false", "blame", *options, "HEAD", "--", file)
        origins = {}
        for sha, number_then, number, header in BLAMED_LINE.findall(listing):
            facts = dict(line.partition(" ")[::2] for line in header.split("\n"))
            is_boundary = self.is_shallow and "boundary" in facts
            authored_at = _time(facts["author-time"])
            committed_at = _time(facts["committer-time"])
            # Git quotes a name that has odd characters.
            name = file if facts["filename"].startswith('"') else facts["filename"]
            origins[int(number)] = Origin(sha, authored_at, committed_at, name, int(number_then), is_boundary)
        return origins


@dataclass(frozen=True)
class Commit:
    repository: Repository
    sha: str
    parent: str  # the first, so that a merge stands for all that it brought in; empty for a root commit
    subject: str
    made_at: datetime

    def lacks_parent(self) -> bool:
        return self.repository.is_shallow and bool(self.parent) and self.repository.commit(self.parent) is None

    def files(self) -> list[str]:
        """Raises `SourceError` if git cannot tell, as `changes` does."""
        listing = self._diff("-z", "--name-only", paths=[])
        return [file for file in listing.split("\0")[:-1] if self.repository.may_show(file)]

    def changes(self, files: list[str]) -> list[FileChange]:
        """Gives the lines that changed in these files. Each has an equal share of `MAX_CHANGED_LINES`."""
        if not files:
            return []
        patch = self._diff("--patch", "--unified=0", "--find-renames", paths=files)
        sections = f"\n{patch}".split("\ndiff --git ")[1:]
        changes = []
        for section in sections:
            header, _, body = section.partition("\n@@")
            if names := re.findall(r"^(?:--- a|\+\+\+ b)/([^\t\n]+)", header, re.MULTILINE):
                lines = body.split("\n")[: MAX_CHANGED_LINES // len(sections) + 1]
                added = [line[1:] for line in lines if line.startswith("+")]
                removed = [line[1:] for line in lines if line.startswith("-")]
                changes.append(FileChange(names[-1], added, removed))
        return changes

    def previous_change(self, file: str) -> datetime | None:
        # The author's time: a rebase gives every commit a new committer time, later than the edits that follow it.
        listing = git.ask(self.repository.root, "rev-list", "-1", "--format=%at", f"{self.sha}^@", "--", file)
        return _time(listing.split()[-1]) if listing else None

    def _diff(self, *options: str, paths: list[str]) -> str:
        compared = (self.parent, self.sha) if self.parent else ("--root", self.sha)
        command = (*SKIP_LARGE_FILES, "-c", "core.quotePath=false", "diff-tree", "-r", "--no-commit-id", *NO_HELPERS)
        return git.demand(self.repository.root, *command, *options, *compared, "--", *paths)


@dataclass(frozen=True)
class WorkingFile:
    repository: Repository
    path: str  # below the repository's root
    text: str

    @cached_property
    def lines(self) -> list[str]:
        """Only a line feed ends a line, as in git."""
        return self.text.removesuffix("\n").split("\n") if self.text else []


def working_file(path: str, repo: str = "") -> WorkingFile:
    """Reads a text file of a work tree. A relative path starts at `repo`, or else at the working directory."""
    named = absolute(os.path.join(absolute(repo), os.path.expanduser(path)))  # noqa: PTH111, PTH118
    _require_open(named)
    name = masked_line(named, 200)
    if not os.path.isfile(named):  # noqa: PTH113
        raise NotFoundError(f"There is no file {name}. Give its whole path, or its repository as repo.")
    file = Path(named).resolve()
    repository = Repository.at(str(Path(named).parent))
    if not file.is_relative_to(repository.root):
        raise UsageError(f"{name} is a link that leads out of its repository. Give the file that it leads to.")
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ArchiveError(f"{name} cannot be read: {error.strerror}.") from None
    if b"\0" in data:
        raise UsageError(f"{name} is a binary file, so it has no lines.")
    if len(data) > MAX_FILE_BYTES:
        raise UsageError(f"{name} is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB.")
    return WorkingFile(repository, file.relative_to(repository.root).as_posix(), data.decode("utf-8-sig", "replace"))


def _time(seconds: str) -> datetime:
    latest = datetime(9999, 1, 1, tzinfo=UTC).timestamp()  # Git takes any number for a time.
    return datetime.fromtimestamp(min(max(int(seconds), 0), latest), UTC)
