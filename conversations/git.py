"""Asks git about a repository. Give it only plumbing commands, so that no hook, pager or diff driver starts."""

import os
import subprocess
from pathlib import Path

TIMEOUT_SECONDS = 10


def ask(folder: Path, *arguments: str) -> str:
    """Empty if the command fails."""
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
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace")


def project_of(folder: Path) -> str:
    """The top of its work tree, or else the folder itself."""
    return ask(folder, "rev-parse", "--show-toplevel").removesuffix("\n") or str(folder)


def branch_of(folder: Path) -> str:
    return ask(folder, "symbolic-ref", "--quiet", "--short", "HEAD").strip()
