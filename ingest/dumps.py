"""The archive's dumps folder: what is dropped or uploaded there is imported once it has stopped growing."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from conversations import home
from conversations.command import Progress, counted
from conversations.errors import ArchiveError, WriteError
from conversations.index import NoIndexError
from conversations.masking import shown
from conversations.provider import walk
from conversations.truth import disk
from ingest import passes
from ingest.capture.records import plain

MAX_UPLOAD_BYTES = 4 << 30
QUIET_SECONDS = 3
UNFINISHED = (".part", ".partial", ".crdownload", ".download", ".tmp")
IMPORTED, FAILED = "imported", "failed"
NOTE = ".outcome.txt"


@dataclass
class Dump:
    name: str
    state: str  # waiting, imported or failed
    note: str = ""


def folder() -> Path:
    return home.folder() / "dumps"


def waiting() -> list[Path]:
    entries = sorted(folder().iterdir()) if folder().is_dir() else []
    return [
        path
        for path in entries
        if not (path.name in (IMPORTED, FAILED) or path.name.startswith(".") or path.name.endswith(UNFINISHED))
    ]


def listing(most: int = 20) -> list[Dump]:
    notes = [note for state in (IMPORTED, FAILED) for note in folder().glob(f"{state}/*{NOTE}")]
    # A failure is forgotten when its file is deleted.
    notes = [note for note in notes if note.parent.name == IMPORTED or Path(str(note).removesuffix(NOTE)).exists()]
    notes = sorted(notes, key=lambda note: -note.stat().st_mtime)[:most]
    finished = [Dump(plain(note.name.removesuffix(NOTE)), note.parent.name, shown(note.read_text())) for note in notes]
    return [*(Dump(plain(path.name), "waiting") for path in waiting()), *finished]


def receive(name: str, chunks: Iterable[bytes]) -> Dump:
    """The sender's name for the file is only a label."""
    label = re.sub(r"[^\w. -]", "_", name, flags=re.ASCII).lstrip(". -")[-100:] or "upload"
    with disk.Draft(folder()) as draft:
        for chunk in chunks:
            draft.write(chunk)
        target = _free_name(
            folder(), f"{label}.upload" if label.endswith(UNFINISHED) or label in (IMPORTED, FAILED) else label
        )
        draft.publish(target)
    return Dump(target.name, "waiting")


def import_settled(progress: Progress) -> None:
    for path in waiting():
        if not is_settled(path):
            continue
        try:
            outcome = passes.ingest([path], progress=progress, on_wait=lambda: None)
        except (WriteError, NoIndexError):
            raise  # The fault is not the file's.
        except ArchiveError as error:
            _put_away(path, FAILED, str(error))
            continue
        faults = [problem.what for problem in outcome.problems if problem.path.startswith(plain(path.resolve()))]
        added = f"Added {counted(outcome.new_threads, 'thread')} and {counted(max(0, outcome.new_events), 'event')}."
        _put_away(path, FAILED if faults else IMPORTED, " ".join([added, *faults[:5]]))


def is_settled(path: Path) -> bool:
    try:
        # The change time, because a copy may be given its original's modification time.
        return all(time.time() - file.lstat().st_ctime > QUIET_SECONDS for file in [path, *walk(path)])
    except OSError:
        return False


def _put_away(path: Path, state: str, note: str) -> None:
    """Never deleted: an export may hold files that no provider takes."""
    target = _free_name(folder() / state, path.name)
    disk.write_atomically(target.with_name(target.name + NOTE), plain(note).encode())
    with disk.writing(target):
        path.rename(target)


def _free_name(parent: Path, name: str) -> Path:
    target, number = parent / name[-200:], 1
    while target.exists():
        number += 1
        target = parent / f"{number}-{name[-200:]}"
    return target
