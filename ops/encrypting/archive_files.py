"""Brings each file of the archive to the form that its manifest asks for. The caller keeps every writer out.

Each file is replaced in one step and is read in either form, so a conversion can stop anywhere and be run again.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from conversations import index
from conversations.index import file as index_file
from conversations.keys import databases, private_files, vault
from conversations.keys.age import UnsealError
from conversations.lib import home, state_files
from conversations.lib.command import Progress
from conversations.lib.errors import ArchiveError
from conversations.truth import disk, stored
from conversations.truth.frames import Form
from ingest.uploads import dumps
from ops.backups import drill, generations
from ops.encrypting.report import EncryptReport
from retrieval.hooks import log as hook_log

PRIVATE_FILES = ("state/**/*.json", "state/moved/*", "state/service-*.log", "symbols/*.json")
# They hold the places of backups and of other programs' settings, and are needed where there is no key.
PLAIN_STATE = ("destinations.json", "setup.json")
# All that a killed command can leave. Each is made again when it is needed.
LEFTOVERS = ("**/.draft-*", "state/*.new", "index.new.db*", "vectors/*.new*", "queue.db*")


def convert_all(report: EncryptReport, progress: Progress) -> None:
    _remove_leftovers()
    _retire_service_log()
    steps: list[Callable[[], bool]] = [
        *(partial(stored.convert, path) for path in home.truth().stored_files()),
        *(partial(_convert_private, path, report) for path in _private_files()),
        *(partial(_convert_lines, path) for path in hook_log.files()),
        *(partial(_convert_database, path) for path in [*home.folder().glob("vectors/*.db"), index.path()]),
    ]
    for done, step in enumerate(steps):
        progress(done, len(steps))
        report.files += step()


def has_plain_truth() -> bool:
    """Someone may have copied a log back by hand, from a backup that is still plain."""
    files = (path for path in home.truth().stored_files() if path.stat().st_size)
    return any(stored.form_of(path) is not Form.SEALED for path in files)


def _remove_leftovers() -> None:
    generations.discard(drill.scratch())
    with disk.writing(home.folder()):
        for path in [path for pattern in LEFTOVERS for path in home.folder().glob(pattern)]:
            path.unlink(missing_ok=True)


def _retire_service_log() -> None:
    """launchd appends to its log in the clear, so what that holds so far is encrypted under another name."""
    log = home.state() / "service.log"
    if log.exists() and vault.sealing_key(log):
        with disk.writing(log):
            log.rename(log.with_name(f"service-{log.stat().st_mtime_ns}.log"))


def _private_files() -> list[Path]:
    found = [path for pattern in PRIVATE_FILES for path in home.folder().glob(pattern) if path.name not in PLAIN_STATE]
    # One that is still being copied in would be cut short. Its import encrypts it.
    arriving = [dump for dump in dumps.waiting() if not dumps.is_settled(dump) and vault.sealing_key(dump)]
    kept = [dump for state in (dumps.IMPORTED, dumps.FAILED) for dump in dumps.folder().glob(f"{state}/*")]
    for dump in {*dumps.waiting(), *kept}.difference(arriving):
        found += dumps.files_of(dump)
    return sorted(found)


def _convert_private(path: Path, report: EncryptReport) -> bool:
    key = vault.sealing_key(home.folder())
    if private_files.is_sealed(path) == bool(key):
        return False
    if key:
        private_files.seal(path, key)
        return True
    try:
        private_files.unseal(path, vault.opening_key(home.folder()))
    except UnsealError:
        report.unreached.append(f"{path} (an age file that is damaged, or has another key)")
        return False
    return True


def _convert_lines(path: Path) -> bool:
    lines = (private_files.opened_line(path, line) for line in path.read_bytes().splitlines())
    disk.write_atomically(path, b"".join(private_files.stored_line(path, line) + b"\n" for line in lines))
    return True


def _convert_database(path: Path) -> bool:
    wanted = vault.sealing_key(path)
    draft = path.with_name(f".draft-{path.name}")
    try:
        if not path.exists() or databases.opens_with(path, wanted):
            return False
        _export(path, draft)
        with disk.writing(path):
            with draft.open("rb") as written:
                disk.sync(written.fileno())
            for suffix in ("-wal", "-shm"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)
            draft.replace(path)
            disk.sync_folder(path.parent)
    except sqlite3.Error as error:
        remedy = "`threadark reindex`" if path == index.path() else state_files.removal(path)
        raise ArchiveError(
            f"Cannot convert {path}: {error}. Nothing is lost, and the archive can be used. "
            f"Free some space if the disk is full, or else run {remedy}. Then run the command again."
        ) from error
    finally:
        index_file.remove(draft)
    return True


def _export(path: Path, draft: Path) -> None:
    """Copies a database into the other form. The index is not rebuilt, since it may hold what a damaged log lost."""
    wanted = vault.sealing_key(path)
    draft.touch(mode=0o600)
    with closing(databases.connect(path, timeout=30, isolation_level=None)) as database:
        # With its write-ahead log empty, the file is whole by itself, and the log can go before it is replaced.
        is_busy = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if is_busy:
            raise ArchiveError(f"Another process is reading {path}. Run the command again when it has finished.")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        database.execute("ATTACH DATABASE ? AS converted KEY ?", [str(draft), databases.raw_key(wanted)])
        if not wanted and path == index.path():
            database.execute(f"PRAGMA converted.page_size = {index_file.PAGE_BYTES}")
        database.execute("PRAGMA converted.journal_mode = OFF")
        database.execute("SELECT sqlcipher_export('converted')")
        database.execute(f"PRAGMA converted.user_version = {version}")
        database.execute("PRAGMA converted.journal_mode = WAL")
