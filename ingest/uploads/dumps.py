"""The archive's dumps folder: what is dropped or uploaded there is imported once it has stopped growing."""

import os
import re
import shlex
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from conversations.index import NoIndexError
from conversations.keys import private_files, vault
from conversations.keys.age import UnsealError
from conversations.lib import home
from conversations.lib.command import Progress, counted
from conversations.lib.errors import ArchiveError, WriteError
from conversations.masking import masked
from conversations.provider import walk
from conversations.truth import disk
from conversations.truth.store import CHUNK_BYTES
from ingest import pipeline
from ingest.capture.records import plain
from ingest.uploads.decrypting import decrypted

MAX_UPLOAD_BYTES = 4 << 30
QUIET_SECONDS = 3
UNFINISHED = (".part", ".partial", ".crdownload", ".download", ".tmp")
IMPORTED = "imported"
FAILED = "failed"
NOTE = ".outcome.txt"
MAX_NAME_BYTES = 200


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
    now = time.time()
    # By distance from now, so that notes from a clock that was far ahead do not crowd out the new ones.
    notes = sorted(notes, key=lambda note: abs(now - note.stat().st_mtime))[:most]
    finished = [Dump(plain(note.name.removesuffix(NOTE)), note.parent.name, _text_of(note)) for note in notes]
    return [*(Dump(plain(path.name), "waiting") for path in waiting()), *finished]


def _text_of(note: Path) -> str:
    try:
        text = private_files.read(note).decode()
    except (OSError, UnicodeDecodeError, UnsealError):
        text = ""
    if text.strip() and "\0" not in text:
        return masked(text)
    remedy = f"The dump itself is not affected. `rm {shlex.quote(str(note))}` takes it off this list."
    return masked(plain(f"{note} is damaged, so the outcome is not known. {remedy}"))


def receive(name: str, file: IO[bytes]) -> Dump:
    """Puts an upload in the dumps folder. The sender's name for the file is only a label."""
    label = re.sub(r"[^\w. -]", "_", name, flags=re.ASCII).lstrip(". -")[-100:] or "upload"
    if label.endswith(UNFINISHED) or label in (IMPORTED, FAILED):
        label += ".upload"
    with disk.Draft(folder()) as draft:
        if key := vault.sealing_key(folder()):
            key.seal_stream(file, draft.write)
        else:
            while chunk := file.read(CHUNK_BYTES):
                draft.write(chunk)
        with _naming_lock():
            target = _free_name(folder(), label)
            draft.publish(target)
    return Dump(target.name, "waiting")


def import_settled(progress: Progress) -> None:
    for path in waiting():
        if not is_settled(path):
            continue
        try:
            with decrypted(path, files_of(path)) as readable:
                outcome = pipeline.ingest([readable], progress=progress, on_wait=lambda: None)
        except (WriteError, NoIndexError):
            raise  # The fault is not the file's.
        except ArchiveError as error:
            _put_away(path, FAILED, str(error))
            continue
        faults = [problem.what for problem in outcome.problems if problem.path.startswith(plain(readable.resolve()))]
        added = f"Added {counted(outcome.new_threads, 'thread')} and {counted(max(0, outcome.new_events), 'event')}."
        _put_away(path, FAILED if faults else IMPORTED, " ".join([added, *faults[:5]]))


def files_of(dump: Path) -> list[Path]:
    """Lists the files that are the archive's to encrypt. What a link leads to is not."""
    if dump.is_symlink():
        return []
    return [file for file in [dump, *dump.rglob("*")] if file.is_file() and not file.is_symlink()]


def is_settled(path: Path) -> bool:
    try:
        # The change time, because a copy may be given its original's modification time.
        # One in the future is from before the clock went back: a file that is still growing would have the present's.
        return all(abs(time.time() - file.lstat().st_ctime) > QUIET_SECONDS for file in [path, *walk(path)])
    except OSError:
        return False


def _put_away(path: Path, state: str, note: str) -> None:
    """Moves a dump aside with a note. It is never deleted: an export may hold files that no provider takes."""
    name = f"{path.name}.dump" if path.name.endswith(NOTE) else path.name
    with _naming_lock():
        target = _free_name(folder() / state, name)
        private_files.write(_note_of(target), plain(note).encode())
        with disk.writing(target):
            path.rename(target)


def _note_of(dump: Path) -> Path:
    return dump.with_name(dump.name + NOTE)


def _naming_lock() -> AbstractContextManager[None]:
    """This lock is held from choosing a free name until taking it, since a rename replaces whatever has the name."""
    with disk.writing(home.state()):
        disk.make_folder(home.state())
    return home.exclusive("dumps.lock", on_wait=lambda: None)


def _free_name(parent: Path, name: str) -> Path:
    while len(os.fsencode(name)) > MAX_NAME_BYTES:
        name = name[1:]
    target = parent / name
    number = 1
    while os.path.lexists(target) or _note_of(target).exists():
        number += 1
        target = parent / f"{number}-{name}"
    return target
