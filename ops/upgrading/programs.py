"""Runs git and the installers. Unlike `conversations.lib.git`, these may use the network."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from conversations.lib import user_environment
from conversations.lib.errors import ArchiveError
from conversations.masking import masked

SHOWN_LINES = 8
# They would turn git to another repository than the one that it is run in.
GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class ProgramError(ArchiveError):
    """A program failed. The message ends with the last that it said."""


def run(*command: str | Path, cwd: Path, env: Mapping[str, str] | None = None, seconds: float | None = None) -> str:
    if env is None:
        env = {name: value for name, value in user_environment.get().items() if name not in GIT_LOCATIONS}
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
        )
    except OSError as error:
        raise ProgramError(f"{name} could not be run: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        raise ProgramError(f"{name} did not finish in {seconds} seconds.") from error
    if done.returncode:
        said = masked(done.stderr or done.stdout).strip().splitlines()[-SHOWN_LINES:]
        raise ProgramError("\n  ".join([f"{name} failed with exit code {done.returncode}:", *said]))
    return done.stdout.strip()


def git(repository: Path, *arguments: str | Path) -> str:
    return run("git", *arguments, cwd=repository)


def git_answer(repository: Path, *arguments: str) -> str | None:
    """Returns None if git says no."""
    try:
        return git(repository, *arguments)
    except ProgramError:
        return None
