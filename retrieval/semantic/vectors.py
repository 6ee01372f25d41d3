"""One model's vectors, keyed by the hash of their text, in an SQLite file that `reindex` leaves alone.

They are in ordinary tables, compared by sqlite-vec's functions: its own tables are slower, and filter too late. Only a
shortlist is compared, which numpy draws up from the vectors' signs, held in memory.
"""

import hashlib
import importlib.util
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from conversations.index.arrays import integers
from conversations.keys import databases
from conversations.lib import home, state_files
from conversations.lib.errors import ArchiveError
from conversations.truth import disk
from retrieval.semantic.encoders import Vectors

SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS vector (digest INTEGER PRIMARY KEY, value BLOB NOT NULL);
    -- The signs alone, few enough to hold in memory and scan for every query.
    CREATE TABLE IF NOT EXISTS sketch (digest INTEGER PRIMARY KEY, bits BLOB NOT NULL);"""
SKETCHES = "SELECT CAST(group_concat(digest) AS BLOB), CAST(group_concat(bits, '') AS BLOB) FROM sketch"
COMPARE = """
    SELECT digest, 1 - vec_distance_cosine(vec_int8(vector.value), vec_int8(?)) FROM vector
    WHERE digest IN (SELECT value FROM json_each(?))"""

Sketches = tuple[NDArray[np.int64], NDArray[np.uint64]]
_cached_sketches: dict[object, Sketches] = {}  # the last that were read, by the state of their files


def path_of(model: str) -> Path:
    folder = Path(model).expanduser()
    identity = model
    if folder.is_absolute() and folder.is_dir():
        # A model that is trained further keeps its folder, and its old vectors are of no use.
        files = sorted(file for file in folder.iterdir() if file.is_file())
        identity += repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
    name = re.sub(r"[^A-Za-z0-9.-]", "_", folder.name)[:60]
    return home.folder() / "vectors" / f"{name}-{hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:12]}.db"


class VectorStore:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self.connection = connection

    def digests(self) -> NDArray[np.int64]:
        """Returns the hashes of the texts that have a vector, in order."""
        return integers(self.connection.execute("SELECT CAST(group_concat(digest) AS BLOB) FROM sketch").fetchone()[0])

    def count_of(self, digests: list[int]) -> int:
        """Counts those of the texts that have a vector."""
        query = "SELECT count(*) FROM sketch WHERE digest IN (SELECT value FROM json_each(?))"
        return int(self.connection.execute(query, [str(digests)]).fetchone()[0])

    def add(self, digests: Sequence[int], vectors: Vectors) -> None:
        with self.connection:
            for table, pack in (("vector", _int8), ("sketch", _bits)):
                rows = zip(digests, map(pack, vectors), strict=True)
                self.connection.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", rows)

    def shortlist(self, query: Vectors, count: int) -> list[int]:
        digests, columns = self._sketches()
        distances = np.zeros(len(digests), dtype=np.uint16)
        for column, word in zip(columns, _words(_bits(query), 1), strict=False):
            distances += np.bitwise_count(column ^ word)
        return digests[np.argsort(distances, kind="stable")[:count]].tolist()  # type: ignore[no-any-return]

    def _sketches(self) -> Sketches:
        files = (file.stat() for file in (self.path, Path(f"{self.path}-wal")) if file.exists())
        version = self.path, *((file.st_ino, file.st_size, file.st_mtime_ns) for file in files if file.st_size)
        if (sketches := _cached_sketches.get(version)) is None:
            listed, bits = self.connection.execute(SKETCHES).fetchone()
            digests = integers(listed)
            _cached_sketches.clear()
            sketches = _cached_sketches[version] = digests, _words(bits or b"", len(digests))
        return sketches

    def similarities(self, query: Vectors, digests: list[int]) -> dict[int, float]:
        return dict(self.connection.execute(COMPARE, [_int8(query), str(digests)]))


@contextmanager
def opened(model: str, *, create: bool = False) -> Iterator[VectorStore]:
    path = path_of(model)
    try:
        if not path.exists() and create:
            _create(path)
        with closing(databases.connect(path, timeout=30)) as connection:
            connection.enable_load_extension(True)
            connection.load_extension(_extension())
            connection.execute("PRAGMA synchronous = NORMAL")
            yield VectorStore(path, connection)
    except sqlite3.Error as error:
        raise ArchiveError(
            f"Cannot use the vectors in {path}: {error}. They can be made again. "
            f"If the disk has room, run {state_files.removal(path)}, then `threadark embed`."
        ) from error


def keep_only(digests: list[int]) -> None:
    """Removes every other vector, of every model, leaving no trace in the files."""
    for path in (home.folder() / "vectors").glob("*.db"):
        try:
            with closing(databases.connect(path, timeout=30)) as connection:
                with connection:
                    for table in ("vector", "sketch"):
                        query = f"DELETE FROM {table} WHERE digest NOT IN (SELECT value FROM json_each(?))"
                        connection.execute(query, [str(digests)])
                connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
        except sqlite3.Error:  # What cannot be cleaned can be made again.
            for suffix in ("", "-wal", "-shm"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)


def _create(path: Path) -> None:
    """Builds the file under another name, so that a search never finds it without its tables."""
    draft = path.with_suffix(".new")
    with disk.writing(path):
        disk.make_folder(path.parent)
        for leftover in (draft, Path(f"{path}-wal"), Path(f"{path}-shm")):
            leftover.unlink(missing_ok=True)
        with closing(databases.connect(draft, may_create=True)) as connection:
            connection.executescript(SCHEMA)
        draft.replace(path)


def _extension() -> str:
    package = importlib.util.find_spec("sqlite_vec")
    assert package
    return str(Path(str(package.origin)).with_name("vec0"))


def _int8(vector: Vectors) -> bytes:
    return bytes((vector * 127 / max(float(np.abs(vector).max()), 1e-9)).round().astype(np.int8).tobytes())


def _bits(vector: Vectors) -> bytes:
    return np.packbits(vector > 0).tobytes()


def _words(sketches: bytes, count: int) -> NDArray[np.uint64]:
    """Lays out a column for each sketch, and a row for each 64 of its bits."""
    rows = np.frombuffer(sketches, dtype=np.uint8).reshape(count, len(sketches) // max(count, 1))
    return np.ascontiguousarray(np.pad(rows, [(0, 0), (0, -rows.shape[1] % 8)]).view(np.uint64).T)
