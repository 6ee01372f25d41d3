"""Tells a backup destination from the empty folder that an unmounted disk leaves behind."""

from pathlib import Path

from conversations import home
from conversations.errors import ArchiveError, UsageError
from conversations.truth import disk
from ops.backups import generations

MARKER = "threadark-backups.txt"


def absolute(path: Path) -> Path:
    # Links are not resolved: one that leads to an unmounted disk must still be known by its name.
    return path.expanduser().absolute()


def prepare(destination: Path) -> None:
    """Marks and remembers a new destination, and refuses one that is not what it was."""
    place, marker = destination.resolve(), destination / MARKER
    if place.is_relative_to(home.folder().resolve()):
        raise UsageError(f"{destination} is inside the archive, and would be lost with it. Choose another disk.")
    known = next((path for path in generations.remembered() if path.resolve() == place), None)
    if not marker.is_file():
        if known:
            raise ArchiveError(
                f"The backups that were in {destination} are not there. Mount its disk and try again. "
                f"To start afresh in that place, create an empty file {marker}."
            )
        if not destination.parent.is_dir():
            raise ArchiveError(f"There is no folder {destination.parent}. Mount its disk, or create it.")
        disk.write_atomically(marker, b"Threadark keeps backups here. To see them: threadark restore FOLDER --list\n")
    generations.remember(known or (place if ".." in destination.parts else destination))
