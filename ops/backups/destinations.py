"""Keeps the list of destinations, and tells one from the empty folder that an unmounted disk leaves behind."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from conversations.lib import home
from conversations.lib.errors import ArchiveError, UsageError, WriteError
from conversations.lib.state_files import command
from conversations.truth import disk
from ops.backups import destination_list, generations
from ops.health import checks
from ops.sync import folders

MARKER = "threadark-backups.txt"
IF_WIPED = "If its disk was wiped, give it up in that way, and then back up to it afresh."
FIRST_BACKUP = "Run `threadark backup ~/threadark-backup`, or better, name a folder on another disk."


def absolute(path: Path) -> Path:
    # Links are not resolved: one that leads to an unmounted disk must still be known by its name.
    return path.expanduser().absolute()


@dataclass(frozen=True)
class KnownDestinations:
    paths: list[Path]
    problem: str | None = None  # If the list is damaged, `paths` holds only what could still be made out.


def known(archive: Path | None = None) -> KnownDestinations:
    """Lists the destinations without failing, for callers that go on and report the problem."""
    try:
        return KnownDestinations(destination_list.remembered(archive))
    except destination_list.DamagedListError as error:
        paths = _readable_paths(destination_list.list_path(archive))
        likely = paths if archive else distinct([*paths, *filter(is_present, checks.backup_places())])
        commands = " and ".join(f"`{command('backup', path)}`" for path in likely)
        return KnownDestinations(paths, f"{error} Start with {commands}." if likely else str(error))


def _readable_paths(damaged_list: Path) -> list[Path]:
    found = []
    with suppress(OSError):
        for quoted in re.findall(rb'"/(?:[^"\\]|\\.)*"', damaged_list.read_bytes()):
            with suppress(ValueError):
                found.append(Path(json.loads(quoted)))
    return [path for path in found if is_present(path)]


def is_present(destination: Path) -> bool:
    is_marked = os.path.isfile(destination / MARKER)  # noqa: PTH113
    return is_marked or bool(generations.in_destination(destination, with_unsealed=True))


def absence_problem(destination: Path) -> str | None:
    """Says what to do about a known destination that has vanished."""
    if is_present(destination):
        return None
    return (
        f"The backups that were in {destination} are not there. Mount its disk and try again, "
        f"or give it up with `{command('backup', '--remove', destination)}`. {IF_WIPED}"
    )


def _listed_as(destination: Path, paths: list[Path]) -> Path | None:
    return next((path for path in paths if os.path.realpath(path) == os.path.realpath(destination)), None)


def distinct(paths: list[Path]) -> list[Path]:
    """Drops repeated destinations, and keeps the first spelling of each."""
    return [path for position, path in enumerate(paths) if not _listed_as(path, paths[:position])]


def prepare(destination: Path) -> None:
    """Marks a new destination, and refuses one that is not what it was."""
    if destination.resolve().is_relative_to(home.folder().resolve()):
        raise UsageError(f"{destination} is inside the archive, and would be lost with it. Choose another disk.")
    if (destination / MARKER).is_file():
        return
    if folders.is_remote(destination):
        raise UsageError(f"{destination} is a remote, where nothing may be readable. Back up to another folder.")
    if _listed_as(destination, known().paths) and (problem := absence_problem(destination)):
        raise ArchiveError(problem)
    if not destination.parent.is_dir():
        raise ArchiveError(f"There is no folder {destination.parent}. Mount its disk, or create it.")
    text = b"Threadark keeps backups here. To see them: threadark restore FOLDER --list\n"
    disk.write_atomically(destination / MARKER, text)


def remember(destination: Path) -> list[str]:
    """Adds a destination to the list, and returns warnings.

    It does not fail, since a full disk under the archive is the very time to back up.
    """
    before = known()
    is_listed = _listed_as(destination, before.paths)
    if is_listed and not before.problem:
        return []
    name = destination.resolve() if ".." in destination.parts else destination
    try:
        return _rewrite(before, before.paths if is_listed else [*before.paths, name])
    except WriteError:
        return [
            f"{destination_list.list_path()} cannot be written, "
            f"so `nightly` and `forget` may not know of {destination}. "
            f"Free some space there, then run `{command('backup', destination)}` again."
        ]


def give_up(destination: Path, on_wait: Callable[[], None]) -> list[str]:
    """Takes a destination off the list, and leaves its files alone. Returns warnings."""
    before = known()
    if not _listed_as(destination, before.paths):
        listing = ", ".join(map(str, before.paths)) or "none"
        raise ArchiveError(before.problem or f"{destination} is not a backup destination. Those are: {listing}.")
    with home.exclusive("backup.lock", on_wait):
        before = known()
        warnings = _rewrite(before, [path for path in before.paths if not _listed_as(destination, [path])])
    checks.discard(destination)
    return warnings


def _rewrite(before: KnownDestinations, paths: list[Path]) -> list[str]:
    if not before.problem:
        destination_list.write_list(paths)
        return []
    path = destination_list.list_path()
    aside = path.with_name(f"destinations.damaged-{datetime.now(UTC).strftime(generations.NAME_FORMAT)}")
    # The damaged list stays until the new one replaces it: with neither, there would seem to be no backups.
    with suppress(OSError):
        disk.write_atomically(aside, path.read_bytes())
    destination_list.write_list(paths)
    return [
        f"{path} was damaged, and is kept as {aside.name}. It now lists {', '.join(map(str, paths)) or 'nothing'}. "
        "Back up again to any other destination, to list it too."
    ]
