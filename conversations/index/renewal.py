"""Rebuilds an index that an earlier release made, so that the first command after an upgrade simply answers."""

import subprocess
import sys

from conversations.index import file
from conversations.index.errors import NoIndexError
from conversations.keys import vault
from conversations.lib import home

# The schemas of earlier releases. Any other is refused, since a later release would only change it back.
RELEASED_SCHEMAS = (4,)
REINDEX = [sys.executable, "-P", "-m", "archive_project", "reindex"]


def renew_if_released() -> None:
    """Does nothing in a process that holds the capture lock, for which the rebuild would wait for ever."""
    if not _is_released() or home.holds_capture_lock():
        return
    home.create()
    with home.exclusive("renewal.lock", on_wait=_announce):
        if not _is_released():
            return  # Another process has just done it.
        _announce()
        # In a process of its own, because a rebuild forks, and a server that has threads must not.
        environment = vault.for_child() | {"THREADARK_HOME": str(home.folder())}
        rebuild = subprocess.run(REINDEX, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    if rebuild.returncode:
        raise NoIndexError("The index is an earlier release's, and could not be rebuilt. Run `threadark reindex`.")
    file.drop_stale_connection()


def _is_released() -> bool:
    file.drop_stale_connection()
    return file.version() in RELEASED_SCHEMAS


def _announce() -> None:
    print("Rebuilding the index for this version of Threadark. This happens once.", file=sys.stderr)
