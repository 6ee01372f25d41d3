"""What the last pass looked at, and what a pass prints while all of that stays the same.

This runs before every `ingest`, so it imports next to nothing. The receipt names the user's files, so it is kept in
the index, and goes when that does. Only a hash of the index's own size and time lies outside.
"""
# ruff: noqa: PTH109, PTH110, PTH116, PTH123

import fcntl
import json
import os
import stat
import sys
from collections.abc import Iterable
from typing import Any

from sqlcipher3 import dbapi2 as sqlite
from xxhash import xxh3_128_hexdigest

from conversations.lib.location import archive_folder

# The ways of looking at a path. Only a listing depends on what a folder holds.
STAT = "stat"
LSTAT = "lstat"
LISTING = "listing"

FLAGS = {"--json", "--no-wait"}
SEAL = "state/index.seal"
CREATE = "CREATE TABLE IF NOT EXISTS receipt (id INTEGER PRIMARY KEY, body TEXT)"
WRITE = "REPLACE INTO receipt VALUES (1, ?)"

State = tuple[int, ...]


def repeat_answer(arguments: list[str]) -> bool:
    """Prints what `ingest` would, if it is certain to find nothing new. Otherwise returns False."""
    try:
        if FLAGS.issuperset(arguments) and (receipt := current()):
            os.write(sys.stdout.fileno(), f"{receipt['json' if '--json' in arguments else 'text']}\n".encode())
            return True
    except Exception:  # Whatever is wrong, the full pass will mend it or explain it.
        pass
    return False


def current() -> dict[str, Any] | None:
    """Returns the receipt if it still holds. Raises if the archive is busy, or the receipt cannot be read."""
    archive = archive_folder()
    with open(f"{archive}/state/capture.lock", "r+b") as lock, open(f"{archive}/{SEAL}") as seal:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if seal.read() != index_seal(archive):
            return None
        receipt = _read(archive)
        states = [state_of(way, path) for way, paths in receipt["paths"].items() for path in paths]
        return receipt if digest(states, receipt["variables"]) == receipt["digest"] else None


def state_of(way: str, path: str) -> State:
    """For anything that has times, the last number is that of its latest change."""
    try:
        status = _stat(path, follow_symlinks=way != LSTAT)
    except OSError as error:
        return (error.errno or 0,)
    if way != LISTING and stat.S_ISDIR(status.st_mode):
        return (status.st_mode, status.st_uid, status.st_ino, 0)
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def digest(states: list[State], variables: Iterable[str]) -> str:
    """Hashes the states together with all else that could make this process see or do something different."""
    names = {"HOME", *variables, *(name for name in os.environ if name.startswith("THREADARK_"))}
    environment = {name: os.environ.get(name) for name in sorted(names)}
    process = [__file__, sys.version, sys.path, os.getcwd(), os.getuid()]
    return xxh3_128_hexdigest(json.dumps([states, environment, process]).encode())


def index_seal(archive: str) -> str:
    """Changes with any write to the index, but not when a reader comes or goes."""
    write_ahead_log = f"{archive}/index.db-wal"
    written = None
    if os.path.exists(write_ahead_log) and (status := os.stat(write_ahead_log)).st_size:
        written = (status.st_size, status.st_mtime_ns)
    return xxh3_128_hexdigest(repr([state_of(STAT, f"{archive}/index.db"), written]).encode())


def _read(archive: str) -> dict[str, Any]:
    index = sqlite.connect(f"{archive}/index.db", timeout=0)
    try:
        return dict(json.loads(index.execute("SELECT body FROM receipt").fetchone()[0]))
    finally:
        index.close()


_stat = os.stat  # A recording puts another function in its place.
