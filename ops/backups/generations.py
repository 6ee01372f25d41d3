"""Where backups are. A destination holds `<writer id>/<time>/` folders, each laid out like an archive's own home.

Generations share unchanged files as hard links, so a file in one is only ever replaced, never written in place.
"""

import hashlib
import shutil
import socket
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from conversations import journal
from conversations.keys import vault
from conversations.lib import home
from conversations.lib.errors import ArchiveError, WriteError
from conversations.provider import walk
from conversations.truth import disk
from conversations.truth.sealing import LockedError
from ops.backups import seals
from ops.backups.seals import SEAL, FileDescription
from ops.sync import folders

NAME_FORMAT = "%Y%m%dT%H%M%S.%fZ"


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
        number = seals.number_of(path)
        if number is None:
            # Its seal is damaged, so its name has to place it, unless that is a time which has not come.
            time = made_at(path)
            number = before if time and time <= datetime.now(UTC) else 0
        numbers[path] = number
        before = number
    return numbers


def write_seal(generation: Path, files: dict[str, FileDescription]) -> None:
    """Seals an existing generation again. It keeps its place in the order, even if its seal was lost."""
    number = seals.number_of(generation)
    if number is None:
        number = _numbers([*in_destination(generation.parent.parent), generation])[generation]
    origin = seals.SealOrigin(number, seals.destinations_known_to(generation), seals.journals_backed_up(generation))
    seals.write_seal(generation, files, origin)


def files_of(generation: Path) -> list[str]:
    names = (
        path.relative_to(generation).as_posix() for path in walk(generation) if not path.name.startswith(".draft-")
    )
    return [name for name in names if name != SEAL]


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
    """Lists this machine's generations, newest first."""
    names = _own_names()
    return [path for path in in_destination(destination, with_unsealed=with_unsealed) if path.parent.name in names]


def can_open(generation: Path) -> bool:
    """Machines that share a disk may each have a passphrase of their own."""
    try:
        vault.key_of(generation)
    except LockedError:
        return False
    return True


def available(destination: Path) -> list[Path]:
    if found := in_destination(destination, with_unsealed=True):
        return found
    folders.refuse_as_backup(destination)
    raise ArchiveError(f"There is no backup in {destination}. Check the path, and that its disk is mounted.")


def choose(destination: Path, name: str | None = None) -> Path:
    """Picks the generation that is named, else this machine's newest, else the newest of all."""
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
    """Reads the time from a generation's name. Gives None if someone has renamed it."""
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
