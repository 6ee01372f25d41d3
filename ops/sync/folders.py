"""Tells a remote's folder from a backup's, for the verbs that may be given the wrong one."""

from pathlib import Path

from conversations.lib.errors import UsageError
from conversations.lib.state_files import command


def is_remote(folder: Path) -> bool:
    return any(folder.glob("keys/????????-??????-????????"))


def refuse_as_backup(folder: Path) -> None:
    if is_remote(folder):
        raise UsageError(f"{folder} is a remote, not a backup. To get what it holds, run `{command('sync', folder)}`.")
