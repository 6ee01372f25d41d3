"""Where backups are. A destination holds `<writer id>/<time>/` folders, each laid out like an archive's own home.

Generations share unchanged files as hard links, so a file in one is only ever replaced, never written in place.
"""

import hashlib
import json
import re
import shlex
import shutil
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from conversations import home, journal
from conversations.errors import ArchiveError, WriteError
from conversations.provider import as_dict, as_list, walk
from conversations.truth import disk

# It is written last, and lists every other file.
SEAL = "generation.json"
NAME_FORMAT = "%Y%m%dT%H%M%S.%fZ"
NUMBERED = re.compile(rb'{"number": (\d+), "number_again": \1,')


class DamagedSealError(ArchiveError):
    def __init__(self, generation: Path) -> None:
        super().__init__(
            f"{generation / SEAL} is damaged or missing. That backup can still be restored. "
            f"Run `{command('backup', generation.parent.parent)}` to seal it again."
        )


class DamagedListError(ArchiveError):
    """The list of destinations cannot be read, so there may be backups that nothing knows of."""


def command(*words: str | Path) -> str:
    """Spells a remedy so that it can be pasted into a shell."""
    return shlex.join(["threadark", *map(str, words)])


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
    if not isinstance(names, list) or not all(_is_place(name) for name in names):
        raise DamagedListError(
            f"{path}, the list of backup destinations, is damaged. The backups themselves are untouched. "
            "Run `threadark backup DEST` for each destination: that sets the file aside and lists them afresh."
        )
    return [Path(name) for name in names]


def _is_place(name: object) -> bool:
    return isinstance(name, str) and name.startswith("/") and "\0" not in name


def write_list(destinations: Iterable[Path], archive: Path | None = None) -> None:
    names = [str(path) for path in dict.fromkeys(destinations)]
    disk.write_atomically(list_path(archive), json.dumps(names).encode())


def remember(destination: Path) -> None:
    known = remembered()
    if destination not in known:
        write_list([*known, destination])


def in_destination(destination: Path, *, with_unsealed: bool = False) -> list[Path]:
    """Lists every machine's generations, newest first. A destination that cannot be read has none.

    A generation has no seal if it lost it, or if a sync tool has not brought all of it yet.
    """
    try:
        found = {seal.parent for seal in destination.glob(f"*/*/{SEAL}")}
        if with_unsealed:
            found.update(truth.parent for truth in destination.glob("*/*/truth/") if made_at(truth.parent))
    except OSError:
        return []
    numbers = _numbers([path for path in found if not path.name.startswith(".")])
    return sorted(numbers, key=lambda path: (numbers[path], path.name), reverse=True)


def next_number(destination: Path) -> int:
    return 1 + max(_numbers(in_destination(destination)).values(), default=0)


def _numbers(found: list[Path]) -> dict[Path, int]:
    """Generations are numbered as they are made, since a name is only as good as the clock that gave it."""
    numbers = {}
    before = 0
    for path in sorted(found, key=lambda path: path.name):
        number = _number_of(path)
        if number is None:
            # Its seal is damaged, so its name has to place it, unless that is a time which has not come.
            time = made_at(path)
            number = before if time and time <= datetime.now(UTC) else 0
        numbers[path] = number
        before = number
    return numbers


def _number_of(generation: Path) -> int | None:
    """Reads only the start of the seal, which may be large. A seal from before there were numbers counts as 0."""
    try:
        with (generation / SEAL).open("rb") as file:
            start = file.read(64)
    except OSError:
        return None
    if start.startswith(b'{"files"'):
        return 0
    match = NUMBERED.match(start)
    return int(match[1]) if match else None


def describe(path: Path) -> dict[str, object]:
    with path.open("rb") as file:
        return {"sha256": hashlib.file_digest(file, "sha256").hexdigest(), "size": file.tell()}


def read_seal(generation: Path) -> dict[str, dict[str, object]]:
    """Gives each sealed file's description, or raises `DamagedSealError`."""
    seal = _seal_document(generation)
    files = seal.get("files")
    # Seals from before there were checksums have none.
    if seal.pop("checksum", None) not in (None, _checksum(seal)):
        raise DamagedSealError(generation)
    if not isinstance(files, dict) or not all(_is_entry(name, entry) for name, entry in files.items()):
        raise DamagedSealError(generation)
    return files


def _checksum(seal: dict[str, object]) -> str:
    return hashlib.sha256(json.dumps(seal, sort_keys=True).encode()).hexdigest()


def _is_entry(name: str, entry: object) -> bool:
    is_described = isinstance(entry, dict) and type(entry.get("size")) is int and type(entry.get("sha256")) is str
    return is_described and is_backed_up(name)


def is_backed_up(name: str) -> bool:
    """Tells whether a file of this name belongs in a generation."""
    return bool(re.fullmatch(r"config\.toml|(truth|plugins)/[^\0]+", name)) and ".." not in name.split("/")


def _seal_document(generation: Path) -> dict[str, object]:
    try:
        document = json.loads((generation / SEAL).read_bytes())
    except (OSError, ValueError):
        return {}
    return document if isinstance(document, dict) else {}


@dataclass(frozen=True)
class Origin:
    """What a seal says of the backup that made the generation. It stays when the files are sealed again."""

    number: int
    destinations: list[Path]
    journals: dict[str, int]  # how many entries each file of the journal had


def write_seal(generation: Path, files: dict[str, dict[str, object]], origin: Origin | None = None) -> None:
    origin = origin or _origin_of(generation)
    seal: dict[str, object] = {
        "number": origin.number,
        "number_again": origin.number,  # One changed digit must not make an old generation the newest.
        "destinations": [str(path) for path in origin.destinations],
        "journals": origin.journals,
        "files": dict(sorted(files.items())),
    }
    disk.write_atomically(generation / SEAL, json.dumps(seal | {"checksum": _checksum(seal)}).encode())


def _origin_of(generation: Path) -> Origin:
    number = _number_of(generation)
    if number is None:
        number = _numbers([*in_destination(generation.parent.parent), generation])[generation]
    return Origin(number, destinations_known_to(generation), journals_backed_up(generation))


def journals_backed_up(generation: Path) -> dict[str, int]:
    counts = as_dict(_seal_document(generation).get("journals"))
    return {name: count for name, count in counts.items() if type(count) is int}


def destinations_known_to(generation: Path) -> list[Path]:
    """Lists where else the archive was backed up then, which a restore needs when the archive itself is gone."""
    names = as_list(_seal_document(generation).get("destinations"))
    return [Path(name) for name in names if _is_place(name)]


def files_of(generation: Path) -> list[str]:
    names = (
        path.relative_to(generation).as_posix() for path in walk(generation) if not path.name.startswith(".draft-")
    )
    return [name for name in names if name != SEAL]


def checked_seal(generation: Path) -> dict[str, dict[str, object]]:
    """Gives the seal if it can be the whole of one: every backup holds a manifest."""
    files = read_seal(generation)
    if "truth/manifest.json" not in files:
        raise DamagedSealError(generation)
    return files


def seal_problem(generation: Path) -> str | None:
    try:
        checked_seal(generation)
    except DamagedSealError as error:
        return str(error)
    return None


def own_folder(destination: Path) -> Path:
    return destination / _own_names()[0]


def _own_names() -> list[str]:
    """An archive whose disk is too full to store a writer id backs up under a name that needs no storing."""
    # Asking for a writer id would make one, and with it an archive's folder where a restore may be about to go.
    if not home.state().is_dir():
        return []
    names = []
    with suppress(WriteError):
        names.append(journal.writer_id())
    with suppress(FileNotFoundError):
        identity = (socket.gethostname(), str(home.folder().resolve()), home.truth().manifest.stat().st_mtime_ns)
        names.append(hashlib.sha256(repr(identity).encode()).hexdigest()[:12])
    return names


def of_this_machine(destination: Path, *, with_unsealed: bool = False) -> list[Path]:
    """Newest first."""
    names = _own_names()
    return [path for path in in_destination(destination, with_unsealed=with_unsealed) if path.parent.name in names]


def available(destination: Path) -> list[Path]:
    if found := in_destination(destination, with_unsealed=True):
        return found
    raise ArchiveError(f"There is no backup in {destination}. Check the path, and that its disk is mounted.")


def choose(destination: Path, name: str | None = None) -> Path:
    """The one named, else this machine's newest, else the newest of all."""
    found = available(destination)
    if name is None:
        return (of_this_machine(destination, with_unsealed=True) or found)[0]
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
