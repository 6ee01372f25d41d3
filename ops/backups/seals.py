"""A generation's seal, which is written last and lists every other file with its size and checksum."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypedDict

from conversations.lib.errors import ArchiveError
from conversations.lib.state_files import command
from conversations.provider import as_dict, as_list
from conversations.truth import disk, manifest, stored
from ops.backups.destination_list import is_absolute_path

SEAL = "generation.json"
PLAIN_FILES = "plain_files"
NUMBERED = re.compile(rb'{"number": (\d+), "number_again": \1,')


class DamagedSealError(ArchiveError):
    def __init__(self, generation: Path) -> None:
        seal = generation / SEAL
        back_up = command("backup", generation.parent.parent)
        if seal.exists():
            what = f"{seal} is damaged."
            remedy = f"Run `{back_up}` to seal it again."
        else:
            what = f"{seal} is missing."
            remedy = f"Unless a sync tool is still bringing its files, run `{back_up} --reseal`."
        super().__init__(f"{what} That backup can still be restored. {remedy}")


class FileDescription(TypedDict):
    """A file as a seal lists it: by its plain bytes, which stay the same when it is packed or encrypted."""

    sha256: str
    size: int


@dataclass(frozen=True)
class SealOrigin:
    """What a seal says of the backup that made the generation. It stays when the files are sealed again."""

    number: int
    destinations: list[Path]
    journals: dict[str, int]  # how many entries each file of the journal had


def describe(path: Path) -> FileDescription:
    with stored.open_file(path) as file:
        return describe_start(file)


def describe_start(file: BinaryIO, size: int | None = None, draft: stored.Draft | None = None) -> FileDescription:
    """Describes the first `size` plain bytes of a file, or all of them, and gives them to `draft` on the way."""
    digest = hashlib.sha256()
    found = 0
    for chunk in stored.chunks(file, 0, size):
        digest.update(chunk)
        found += len(chunk)
        if draft:
            draft.write(chunk)
    return {"sha256": digest.hexdigest(), "size": found}


def is_backed_up(name: str) -> bool:
    """Tells whether a file of this name belongs in a generation."""
    return bool(re.fullmatch(r"config\.toml|(truth|plugins)/[^\0]+", name)) and ".." not in name.split("/")


def read_seal(generation: Path) -> dict[str, FileDescription]:
    """Gives each sealed file's description, or raises `DamagedSealError`."""
    seal = _seal_document(generation)
    files = seal.get("files", seal.get(PLAIN_FILES))
    # Seals from before there were checksums have none.
    if seal.pop("checksum", None) not in (None, _checksum(seal)):
        raise DamagedSealError(generation)
    if not isinstance(files, dict) or not all(_is_entry(name, entry) for name, entry in files.items()):
        raise DamagedSealError(generation)
    return files


def checked_seal(generation: Path) -> dict[str, FileDescription]:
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


def number_of(generation: Path) -> int | None:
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


def journals_backed_up(generation: Path) -> dict[str, int]:
    counts = as_dict(_seal_document(generation).get("journals"))
    return {name: count for name, count in counts.items() if type(count) is int}


def destinations_known_to(generation: Path) -> list[Path]:
    """Lists where else the archive was backed up then, which a restore needs when the archive itself is gone."""
    names = as_list(_seal_document(generation).get("destinations"))
    return [Path(name) for name in names if is_absolute_path(name)]


def write_seal(generation: Path, files: dict[str, FileDescription], origin: SealOrigin) -> None:
    seal: dict[str, object] = {
        "number": origin.number,
        "number_again": origin.number,  # One changed digit must not make an old generation the newest.
        "destinations": [str(path) for path in origin.destinations],
        "journals": origin.journals,
        _field_for_files(generation): dict(sorted(files.items())),
    }
    disk.write_atomically(generation / SEAL, json.dumps(seal | {"checksum": _checksum(seal)}).encode())


def _field_for_files(generation: Path) -> str:
    """The first release's `forget` sweeps every machine's generations, whatever their version.

    It knows nothing of images, and finds no line in a packed log, so it would remove blobs that are still needed.
    Without the field `files`, it stops first.
    """
    return "files" if manifest.read_or_infer(generation / "truth").version == manifest.FIRST else PLAIN_FILES


def _checksum(seal: dict[str, object]) -> str:
    return hashlib.sha256(json.dumps(seal, sort_keys=True).encode()).hexdigest()


def _is_entry(name: str, entry: object) -> bool:
    is_described = isinstance(entry, dict) and type(entry.get("size")) is int and type(entry.get("sha256")) is str
    return is_described and is_backed_up(name)


def _seal_document(generation: Path) -> dict[str, object]:
    try:
        document = json.loads((generation / SEAL).read_bytes())
    except (OSError, ValueError):
        return {}
    return document if isinstance(document, dict) else {}
