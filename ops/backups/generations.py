"""Where backups are. A destination holds `<writer id>/<time>/` folders, each laid out like an archive's own home.

Generations share unchanged files as hard links, so a file in one is only ever replaced, never written in place.
"""

import hashlib
import json
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

from conversations import home, journal
from conversations.errors import ArchiveError
from conversations.provider import as_list, loads, walk
from conversations.truth import disk

# It is written last, and lists every other file. A folder without it is not a generation.
SEAL = "generation.json"
NAME_FORMAT = "%Y%m%dT%H%M%S.%fZ"


def remembered() -> list[Path]:
    """Every destination that this archive was ever backed up to, the latest last."""
    path = home.state() / "destinations.json"
    return [Path(name) for name in as_list(loads(path.read_bytes()))] if path.exists() else []


def remember_in_new_archive(folder: Path, destination: Path) -> None:
    """So that `forget` reaches the backups that an archive was restored from, and `nightly` adds to them."""
    disk.write_atomically(folder / "state" / "destinations.json", json.dumps([str(destination)]).encode())


def remember(destination: Path) -> None:
    known = [str(path) for path in remembered() if path != destination]
    disk.write_atomically(home.state() / "destinations.json", json.dumps([*known, str(destination)]).encode())


def in_destination(destination: Path) -> list[Path]:
    """Every machine's complete generations, newest first."""
    found = (seal.parent for seal in destination.glob(f"*/*/{SEAL}"))
    return sorted((path for path in found if not path.name.startswith(".")), key=lambda path: path.name, reverse=True)


def describe(path: Path) -> dict[str, object]:
    with path.open("rb") as file:
        return {"sha256": hashlib.file_digest(file, "sha256").hexdigest(), "size": file.tell()}


def read_seal(generation: Path) -> dict[str, dict[str, object]]:
    files: dict[str, dict[str, object]] = json.loads((generation / SEAL).read_bytes())["files"]
    return files


def write_seal(generation: Path, files: dict[str, dict[str, object]]) -> None:
    disk.write_atomically(generation / SEAL, json.dumps({"files": files}, sort_keys=True).encode())


def files_of(generation: Path) -> list[str]:
    names = (
        path.relative_to(generation).as_posix() for path in walk(generation) if not path.name.startswith(".draft-")
    )
    return [name for name in names if name != SEAL]


def checked_seal(generation: Path) -> dict[str, dict[str, object]]:
    """The seal, or an error if it is unreadable or names a file that no backup holds."""
    try:
        files = read_seal(generation)
        is_sound = "truth/manifest.json" in files and all(
            re.fullmatch(r"config\.toml|(truth|plugins)/.+", name)
            and ".." not in name.split("/")
            and {"sha256", "size"} <= entry.keys()
            for name, entry in files.items()
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        is_sound = False
    if not is_sound:
        raise damaged(generation, f"{SEAL} cannot be read")
    return files


def damaged(generation: Path, cause: str) -> ArchiveError:
    return ArchiveError(
        f"The backup {generation} is damaged: {cause}. If the archive is sound, run `threadark backup` again. "
        "Otherwise choose another generation from `threadark restore DEST --list`."
    )


def of_this_machine(destination: Path) -> list[Path]:
    """Newest first."""
    # Asking for a writer id would make one, and with it an archive's folder where a restore may be about to go.
    writer = journal.writer_id() if home.state().is_dir() else None
    return [path for path in in_destination(destination) if path.parent.name == writer]


def available(destination: Path) -> list[Path]:
    if found := in_destination(destination):
        return found
    raise ArchiveError(f"There is no backup in {destination}. Check the path, and that its disk is mounted.")


def choose(destination: Path, name: str | None = None) -> Path:
    """The one named, else this machine's newest, else the newest of all."""
    found = available(destination)
    if name is None:
        return (of_this_machine(destination) or found)[0]
    named = [path for path in found if name in (path.name, full_name(path))]
    if len(named) != 1:
        raise ArchiveError(f"{name} is not the name of one generation in {destination}. --list shows their names.")
    return named[0]


def full_name(generation: Path) -> str:
    return f"{generation.parent.name}/{generation.name}"


def made_at(generation: Path) -> datetime | None:
    """None if someone has renamed it."""
    try:
        return datetime.strptime(generation.name, NAME_FORMAT).replace(tzinfo=UTC)
    except ValueError:
        return None


def pin_of(generation: Path) -> Path:
    """While this file exists, retention leaves the generation alone."""
    return generation.with_name(f"{generation.name}.pinned")


def rename(folder: Path, target: Path) -> None:
    with disk.writing(target):
        folder.rename(target)
        disk.sync_folder(target.parent)


def discard(folder: Path) -> None:
    if folder.exists():
        with disk.writing(folder):
            shutil.rmtree(folder)
