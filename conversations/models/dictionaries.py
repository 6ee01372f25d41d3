"""The zstd dictionaries with which `compact` packs events' text. A packed value names its own by id.

They are made of the archive's text, so they are kept in the index, and go when `forget` replaces it. Their table is
no model, and exists only once there is one. None is ever removed, so a reader never misses one.
"""

import sqlite3

import zstandard

TABLE = "text_dictionaries"
# `freed` is the room that packing has left unused inside pages, which SQLite does not count and only a vacuum returns.
COLUMNS = "number INTEGER PRIMARY KEY, id INTEGER, freed INTEGER DEFAULT 0, data BLOB"


def save(database: sqlite3.Connection, dictionary: zstandard.ZstdCompressionDict) -> None:
    database.execute(f"CREATE TABLE IF NOT EXISTS main.{TABLE} ({COLUMNS})")
    if not _first(database, f"WHERE id = {dictionary.dict_id()}"):
        packed = zstandard.ZstdCompressor(level=9, write_checksum=True).compress(dictionary.as_bytes())
        database.execute(f"INSERT INTO main.{TABLE} (id, data) VALUES (?, ?)", [dictionary.dict_id(), packed])


def latest(database: sqlite3.Connection) -> zstandard.ZstdCompressionDict | None:
    return _first(database, "ORDER BY number DESC") if exist(database) else None


def load(database: sqlite3.Connection, dictionary_id: int) -> zstandard.ZstdCompressionDict:
    if found := _first(database, f"WHERE id = {dictionary_id}"):
        return found
    raise zstandard.ZstdError(f"there is no dictionary {dictionary_id}")


def note_freed(database: sqlite3.Connection, dictionary_id: int, size: int) -> None:
    database.execute(f"UPDATE main.{TABLE} SET freed = freed + ? WHERE id = ?", [size, dictionary_id])


def freed(database: sqlite3.Connection) -> int:
    return int(database.execute(f"SELECT total(freed) FROM main.{TABLE}").fetchone()[0]) if exist(database) else 0


def note_vacuum(database: sqlite3.Connection) -> None:
    if exist(database):
        database.execute(f"UPDATE main.{TABLE} SET freed = 0 WHERE freed != 0")


def exist(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT 1 FROM main.sqlite_master WHERE name = ?", [TABLE]).fetchone())


def _first(database: sqlite3.Connection, condition: str) -> zstandard.ZstdCompressionDict | None:
    row = database.execute(f"SELECT data FROM main.{TABLE} {condition} LIMIT 1").fetchone()
    return zstandard.ZstdCompressionDict(zstandard.decompress(row[0])) if row else None
