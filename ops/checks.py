"""How each check last ended. Whoever runs one records it here, and `status` and the health page read it.

Each has a file of its own, so that checks which end together need no lock, and running one again mends its file.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from conversations import home, state_files
from conversations.errors import ArchiveError, UsageError, WriteError
from conversations.truth.writer import now

Kind = Literal["verify", "backup", "drill"]


@dataclass
class Check:
    kind: Kind
    place: str  # the destination, or nothing for `verify`
    ok: bool
    summary: str
    at: str


def folder() -> Path:
    return home.state() / "checks"


def path_of(kind: Kind, place: Path | None) -> Path:
    if place is None:
        return folder() / f"{kind}.json"
    # Two spellings of one destination share a record.
    digest = hashlib.sha256(os.fsencode(os.path.realpath(place.expanduser()))).hexdigest()
    return folder() / f"{kind}-{digest[:16]}.json"


def record(kind: Kind, place: Path | None, *, ok: bool, summary: str) -> None:
    """Never fails, since a backup to another disk is needed most when this one is full."""
    if not home.state().is_dir():
        return  # A drill on a new machine must not make an archive's folder where a restore is about to go.
    path = path_of(kind, place)
    check = Check(kind, str(place.expanduser().absolute()) if place else "", ok, summary, now())
    try:
        state_files.write(path, check)
    except WriteError:
        # The earlier result would mislead, and removing it may make room for this one.
        with suppress(OSError, WriteError):
            path.unlink()
            state_files.write(path, check)


@contextmanager
def recording_failure(kind: Kind, place: Path | None) -> Iterator[None]:
    """Records an error that ends the block, and raises it again. A wrong request is not a failed check."""
    try:
        yield
    except (UsageError, home.BusyError):
        raise
    except (ArchiveError, OSError) as error:
        record(kind, place, ok=False, summary=str(error))
        raise


def discard(place: Path) -> None:
    """Drops the results for a destination that has been given up."""
    with suppress(OSError):
        path_of("backup", place).unlink(missing_ok=True)
        path_of("drill", place).unlink(missing_ok=True)
