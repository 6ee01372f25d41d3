"""Puts a staged release in the place of the old one, in a step that a kill does not cut short."""

import ctypes
import multiprocessing
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from conversations.lib.errors import ArchiveError
from ops.upgrading import staging
from ops.upgrading.installation import Installation
from ops.upgrading.programs import git, git_answer
from ops.upgrading.releases import Release

Result = TypeVar("Result")
AT_FDCWD = -100
EXCHANGE = 2  # Linux's RENAME_EXCHANGE, and RENAME_SWAP on macOS
KEEP_IGNORED_FILES = "--no-overwrite-ignore"  # Otherwise git silently replaces one that the release has come to track.


def switch(installation: Installation, staged: Path, release: Release) -> None:
    """Goes back to the old release if the new one does not start in its final place."""
    with ExitStack() as undo:
        _exchange(staged, installation.environment)
        undo.callback(_exchange, staged, installation.environment)
        if (clone := installation.clone) and installation.commit:
            branch = git_answer(clone, "symbolic-ref", "--quiet", "--short", "HEAD")
            if branch and release.follows_installed:
                # Unlike a checkout, this refuses to drop what was committed while the release was being installed.
                git(clone, "merge", "--quiet", "--ff-only", KEEP_IGNORED_FILES, release.commit)
            else:
                _check_out(clone, release.commit, None)
            undo.callback(_check_out, clone, installation.commit, branch)
        staging.try_out(installation.environment)
        undo.pop_all()


def to_the_end(step: Callable[[], Result]) -> Result:
    """Runs a step in a session of its own, where it outlives Ctrl-C, a closed terminal and a kill of this process."""
    processes = multiprocessing.get_context("fork")
    receiver, sender = processes.Pipe(duplex=False)

    def run() -> None:
        os.setsid()
        outcome: object
        try:
            outcome = step()
        except (ArchiveError, OSError) as error:
            outcome = ArchiveError(str(error))
        with suppress(OSError):
            sender.send(outcome)

    child = processes.Process(target=run)
    child.start()
    sender.close()
    try:
        outcome: Result = receiver.recv()
    except EOFError:
        raise ArchiveError("The last step was cut short. Run `threadark upgrade` again.") from None
    child.join()
    if isinstance(outcome, ArchiveError):
        raise outcome
    return outcome


def _check_out(clone: Path, commit: str, branch: str | None) -> None:
    git(clone, "checkout", "--quiet", KEEP_IGNORED_FILES, *(["-B", branch] if branch else ["--detach"]), commit)


def _exchange(one: Path, other: Path) -> None:
    """Gives two folders each other's names: at once, if the file system can."""
    libc = ctypes.CDLL(None)
    if sys.platform == "darwin":
        is_done = libc.renamex_np(bytes(one), bytes(other), EXCHANGE) == 0
    else:
        rename = getattr(libc, "renameat2", None)
        is_done = rename is not None and rename(AT_FDCWD, bytes(one), AT_FDCWD, bytes(other), EXCHANGE) == 0
    if not is_done:
        spare = other.rename(one.with_name(f"{one.name}.old"))
        try:
            one.rename(other)
        except OSError:
            spare.rename(other)  # It is in the stage, which is about to be deleted.
            raise
        spare.rename(one)
