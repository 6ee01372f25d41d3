"""Asks git about a repository. Give it only commands that start no hook, pager or diff driver."""

import os
import subprocess
from pathlib import Path

from conversations.provider import SourceError

TIMEOUT_SECONDS = 10


def ask(folder: Path, *arguments: str) -> str:
    """Empty if the command fails."""
    try:
        return demand(folder, *arguments)
    except SourceError:
        return ""


def demand(folder: Path, *arguments: str) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # A partial clone would otherwise fetch what it lacks, and nothing may leave the machine.
    environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_LITERAL_PATHSPECS": "1"}
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise SourceError(f"git could not be run, or took over {TIMEOUT_SECONDS} seconds") from error
    if done.returncode:
        raise SourceError(f"git says: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace")


def project_of(folder: Path) -> str:
    """The top of its work tree, or else the folder itself."""
    return ask(folder, "rev-parse", "--show-toplevel").removesuffix("\n") or str(folder)


def branch_of(folder: Path) -> str:
    return ask(folder, "symbolic-ref", "--quiet", "--short", "HEAD").strip()
