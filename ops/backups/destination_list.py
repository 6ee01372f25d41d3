"""The file that lists where the archive is backed up."""

import json
from collections.abc import Iterable
from pathlib import Path

from conversations.lib import home
from conversations.lib.errors import ArchiveError
from conversations.truth import disk


class DamagedListError(ArchiveError):
    """The list of destinations cannot be read, so there may be backups that nothing knows of."""


def list_path(archive: Path | None = None) -> Path:
    return (archive or home.folder()) / "state" / "destinations.json"


def remembered(archive: Path | None = None) -> list[Path]:
    """Lists the destinations that the archive has been backed up to, and has not given up."""
    path = list_path(archive)
    try:
        names = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError):
        names = None
    if not isinstance(names, list) or not all(is_absolute_path(name) for name in names):
        raise DamagedListError(
            f"{path}, the list of backup destinations, is damaged. The backups themselves are untouched. "
            "Back up to each destination again: that sets the file aside and lists them afresh."
        )
    return [Path(name) for name in names]


def is_absolute_path(name: object) -> bool:
    return isinstance(name, str) and name.startswith("/") and "\0" not in name


def write_list(destinations: Iterable[Path], archive: Path | None = None) -> None:
    names = [str(path) for path in dict.fromkeys(destinations)]
    disk.write_atomically(list_path(archive), json.dumps(names).encode())
