"""Commits, and the paths and times of changed files. No file of the project is opened, but for ignore files."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from pathlib import Path

from conversations.lib import git, home
from conversations.provider import SourceError
from ingest.collectors.recording import Finding, nearest_to_now

MAX_COMMITS = 500
MAX_FILES_OF_COMMIT = 200
MAX_MESSAGE = 4000
MAX_CHANGES = 200
OLDEST_CHANGE = timedelta(days=7)  # A checkout touches thousands of files, and is no work.
CHECKOUT_SECONDS = 2  # A file that changed this close to a move of HEAD was written by git.
IGNORE_FILES = (".ignore", ".threadarkignore")


def commits(folder: Path) -> Iterator[Finding]:
    """Yields the folder's commits: only the user's, if git knows who that is."""
    _require(folder)
    author = git.ask(folder, "config", "user.email").strip()
    trunks = git.ask(folder, "rev-list", "--ignore-missing", "--first-parent", "-n5000", "main", "master", "--")
    listing = git.demand(
        folder,
        "log",
        "--ignore-missing",
        "--branches",
        "HEAD",
        "--source",
        "--no-merges",
        f"-n{MAX_COMMITS}",
        "--no-show-signature",
        "--no-renames",
        "--no-ext-diff",
        "--no-textconv",
        "--name-only",
        "--relative",
        "-z",
        *(["--fixed-strings", "-i", f"--author=<{author}>"] if author else []),
        "--format=%x00%x00%H%n%at%n%S%n%B",
        "--",
        ".",
    )
    for record in filter(None, (record.strip("\0") for record in listing.split("\0\0"))):
        head, *files = record.split("\0")
        with suppress(ValueError, OverflowError):
            sha, time, ref, subject, body = (*head.split("\n", 4), "")[:5]
            branch = "" if sha in trunks or ref == "HEAD" else f"on {ref.removeprefix('refs/heads/')}"
            names = tuple(file.removeprefix("\n") for file in files[:MAX_FILES_OF_COMMIT])
            at = datetime.fromtimestamp(int(time), UTC)
            details = f"{branch}\n{body[:MAX_MESSAGE]}".rstrip()
            yield Finding(sha, str(folder), at, f"{sha[:7]} {subject[:MAX_MESSAGE]}", details, names)


def changes(folder: Path) -> list[Finding]:
    _require(folder)
    now = datetime.now(UTC)
    changed = []
    for name in _unignored(folder):
        with suppress(OSError, ValueError, OverflowError):
            status = os.lstat(folder / name)
            at = datetime.fromtimestamp(status.st_mtime, UTC)
            if (
                stat.S_ISREG(status.st_mode)
                and now - OLDEST_CHANGE < at
                and not (folder / name).is_relative_to(home.folder())
            ):
                changed.append(Finding(f"{name} {status.st_mtime_ns}", str(folder), at, name, files=(name,)))
    changed = _without_checkouts(folder, changed) if changed else []
    return nearest_to_now(changed, MAX_CHANGES)


def _without_checkouts(folder: Path, changed: list[Finding]) -> list[Finding]:
    """A checkout or a merge writes files, and is no work on them."""
    listing = git.ask(folder, "log", "-g", "-n500", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "HEAD")
    entries = [line.split(" ", 2) for line in listing.splitlines()]
    moves = [
        int(place.strip("HEAD@{}"))
        for (sha, place, *what), before in zip_longest(entries, entries[1:], fillvalue=[""])
        if sha != before[0] and not "".join(what).startswith("commit")
    ]
    if not moves:
        return changed
    edited = set(git.demand(folder, "ls-files", "-z", "--modified", "--others", "--exclude-standard").split("\0"))

    def is_work(change: Finding) -> bool:
        return change.title in edited or all(abs(change.at.timestamp() - move) > CHECKOUT_SECONDS for move in moves)

    return list(filter(is_work, changed))


def _unignored(folder: Path) -> set[str]:
    """git reads the ignore files. For a folder that is in no repository, it is lent an empty one."""
    if git.ask(folder, "rev-parse", "--git-dir"):
        return _unignored_by_git(folder, [])
    # Made afresh, so that there is no state to be damaged.
    with tempfile.TemporaryDirectory() as empty:
        git.demand(Path(empty), "init", "--bare", "--template=", empty)
        return _unignored_by_git(folder, [f"--git-dir={empty}", "--work-tree=."])


def _unignored_by_git(folder: Path, borrowed: list[str]) -> set[str]:
    def listed(*flags: str) -> set[str]:
        return set(git.demand(folder, *borrowed, "ls-files", "-z", "--cached", "--others", *flags).split("\0"))

    names = listed("--exclude-standard") - {""}
    for rules in IGNORE_FILES:
        if any(name.rpartition("/")[2] == rules for name in names):
            names -= listed("--ignored", f"--exclude-per-directory={rules}")
    return names


def _require(folder: Path) -> None:
    if not folder.is_dir():
        raise SourceError("it is missing")
