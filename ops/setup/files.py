"""Careful changes to files outside the archive."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from conversations.lib.errors import ArchiveError
from conversations.truth import disk
from ops.setup.setup_state import Addition, SetupState


class LeftAloneError(ArchiveError):
    """A file or an entry is the user's, or cannot be changed without losing something of theirs."""


def read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except FileNotFoundError:
        return None


def check_writable(path: Path) -> None:
    if path.exists() and not os.access(path, os.W_OK):
        raise LeftAloneError(f"{path} is read-only, so it was left alone.")


def replace(path: Path, before: str | None, after: str) -> None:
    target = Path(os.path.realpath(path))  # A link into someone's dotfiles stays a link.
    check_writable(path)
    with disk.Draft(target.parent) as draft:
        draft.write(after.encode(errors="surrogateescape"))
        if before is not None:
            status = target.stat()
            with suppress(PermissionError):
                os.fchown(draft.descriptor, status.st_uid, status.st_gid)
            os.fchmod(draft.descriptor, stat.S_IMODE(status.st_mode))
        # A running client rewrites its own file, and takes no lock that could be shared.
        if read(path) != before:
            raise ArchiveError(f"Another program has just changed {path}. Close it, and run the command again.")
        draft.publish(target)


def delete(path: Path, made_folders: list[str]) -> None:
    with suppress(FileNotFoundError):
        Path(os.path.realpath(path)).unlink()
        disk.sync_folder(path.parent)
    for folder in made_folders:
        with suppress(OSError):  # It now holds something else.
            Path(folder).rmdir()


def read_if_ours(saved: SetupState, path: Path) -> str | None:
    """The text of a file that is absent or wholly set-up's."""
    text = read(path)
    if text is not None and not saved.has_written(path, text):
        raise LeftAloneError(f"{path} was not written by this archive's set-up, or was changed since: left alone.")
    return text


def add(saved: SetupState, path: Path, text: str, addition: Addition) -> None:
    if read(path) != text:
        before = read_if_ours(saved, path)
        saved.note_addition(path, addition, text)
        replace(path, before, text)


def remove_added(saved: SetupState, path: Path) -> None:
    read_if_ours(saved, path)
    delete(path, saved.added[str(path)].made_folders)
    saved.drop_addition(path)
