"""Where backups are. A destination holds `<writer id>/<time>/` folders, each laid out like an archive's own home.

Generations share unchanged files as hard links, so a file in one is only ever replaced, never written in place.
"""

import hashlib
import json
from pathlib import Path

from conversations import home
from conversations.provider import as_list, loads, walk
from conversations.truth import disk

# It is written last, and lists every other file. A folder without it is not a generation.
SEAL = "generation.json"


def remembered() -> list[Path]:
    """Every destination that this archive was ever backed up to, the latest last."""
    path = home.state() / "destinations.json"
    return [Path(name) for name in as_list(loads(path.read_bytes()))] if path.exists() else []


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
