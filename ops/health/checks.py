"""How each check last ended. Whoever runs one records it here, and `status` and the health page read it.

Each has a file of its own, so that checks which end together need no lock, and running one again mends its file.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, get_args

from conversations.lib import clock, home, state_files
from conversations.lib.command import counted
from conversations.lib.errors import ArchiveError, UsageError, WriteError
from conversations.truth.writer import now
from ops.backups import destination_list

Kind = Literal["verify", "backup", "drill", "sync"]
Place = Path | str | None  # a destination's folder, a remote's address, or nothing for `verify`
OLD = timedelta(days=7)


@dataclass
class Check:
    kind: Kind
    place: str  # the destination or the remote, or nothing for `verify`
    ok: bool
    summary: str
    at: str

    def __post_init__(self) -> None:
        clock.parse(self.at)  # A garbled time makes the whole record a damaged one.

    @property
    def name(self) -> str:
        return name_of(self.kind, self.place)

    @property
    def moment(self) -> datetime:
        return clock.parse(self.at)

    @property
    def ago(self) -> str:
        return clock.ago(self.moment)


def name_of(kind: Kind, place: Place) -> str:
    """It is also the name of the nightly round's step."""
    preposition = {"verify": "", "backup": "to", "drill": "of", "sync": "with"}[kind]
    return f"{kind} {preposition} {place}" if preposition else kind


def folder() -> Path:
    return home.state() / "checks"


def path_of(kind: Kind, place: Place) -> Path:
    if place is None:
        return folder() / f"{kind}.json"
    # Two spellings of one destination share a record.
    name = os.path.realpath(place.expanduser()) if isinstance(place, Path) else f"remote {place}"
    digest = hashlib.sha256(os.fsencode(name)).hexdigest()
    return folder() / f"{kind}-{digest[:16]}.json"


def read(path: Path) -> Check | None:
    remedy = f"It only says how a check ended. Run {state_files.removal(path)}, then `threadark nightly`."
    return state_files.read(path, Check, remedy=remedy)


def last(kind: Kind, place: Place) -> Check | None:
    return read(path_of(kind, place))


def backups_elsewhere(places: list[Path]) -> list[Path]:
    """The records of backups to any place but these."""
    return sorted(set(folder().glob("backup-*.json")) - {path_of("backup", place) for place in places})


def backup_places() -> list[Path]:
    """Lists where backups have been tried, as far as the records can be read."""
    places = []
    for path in backups_elsewhere([]):
        with suppress(ArchiveError, OSError):
            if check := read(path):
                places.append(Path(check.place))
    return places


def record(kind: Kind, place: Place, *, ok: bool, summary: str, at: str | None = None) -> None:
    """Never fails, since a backup to another disk is needed most when this one is full."""
    if not home.state().is_dir():
        return  # A drill on a new machine must not make an archive's folder where a restore is about to go.
    path = path_of(kind, place)
    name = str(place.expanduser().absolute()) if isinstance(place, Path) else place or ""
    check = Check(kind, name, ok, summary, at or now())
    try:
        state_files.write(path, check)
    except WriteError:
        # The earlier result would mislead, and removing it may make room for this one.
        with suppress(OSError, WriteError):
            path.unlink()
            state_files.write(path, check)
    if kind == "backup" and ok:
        _drop_failed_first_backups(path)


def _drop_failed_first_backups(kept: Path) -> None:
    """A good backup answers an attempt on a place that never became a destination, such as a mistyped one."""
    with suppress(ArchiveError, OSError):
        for path in backups_elsewhere(destination_list.remembered()):
            if path != kept:
                path.unlink()


@contextmanager
def recording_failure(kind: Kind, place: Place) -> Iterator[None]:
    """Records an error that ends the block, and raises it again. A wrong request is not a failed check."""
    try:
        yield
    except (UsageError, home.BusyError):
        raise
    except (ArchiveError, OSError) as error:
        record(kind, place, ok=False, summary=str(error))
        raise


def summary_of(problems: list[str]) -> str:
    """Sums up what `verify` found."""
    if problems:
        return f"It found {counted(len(problems), 'problem')}. {problems[0]}"
    return "The truth log is sound, and the index agrees with it."


def discard(place: Path | str) -> None:
    """Drops the results for a destination or a remote that has been given up."""
    with suppress(OSError):
        for kind in get_args(Kind):
            path_of(kind, place).unlink(missing_ok=True)
