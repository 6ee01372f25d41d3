"""Notices conversation that a store has gained and its provider has not read, as when a harness moves its sessions.

Stores change for many reasons, so nothing counts unless it looks like conversation.
"""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from conversations import provider as api
from conversations.models import Problem
from ingest import discovery, problems
from ingest.projection.unparsed import SPEAKER, has_prose

CONVERSATION_FOLDER = re.compile(r"session|conversation|chat|thread", re.I)
CONVERSATION_TABLE = re.compile(r"session|message|conversation|chat|thread|transcript|turn|task|^parts?(?:_|$)", re.I)
# Tables that hold credentials, which are never read, or that are worked out from the others.
OTHER_TABLE = re.compile(r"share|account|auth|token|secret|credential|search|fts|index", re.I)
OTHER_SUFFIXES = (".md", ".txt", ".log", ".tmp", ".bak", ".set-aside", "-wal", "-shm", "-journal")
SIDE_FILE_SECONDS = 3600  # A session's side files, such as checkpoints, may be a little newer than it is.
SAMPLED_ROWS = 20
SAMPLED_BYTES = 1 << 16
MAX_SAMPLED_FILES = 50  # in each folder


def table_sizes(path: Path) -> dict[str, int]:
    """The number of rows in each table that is named as if for conversation. Any other file has none."""
    with suppress(OSError, api.SourceError):  # Capture reports those.
        if api.is_database(path):
            with api.read_database(path) as database:
                names = filter(CONVERSATION_TABLE.search, api.tables_of(database))
                return {name: _count(database, name) for name in sorted(names) if not OTHER_TABLE.search(name)}
    return {}


def ends_in_prose(path: Path, table: str, size: int) -> bool:
    with suppress(OSError, api.SourceError), api.read_database(path) as database:
        query = f"SELECT * FROM {_quoted(table)} LIMIT ? OFFSET ?"
        rows = database.execute(query, [SAMPLED_ROWS, max(size - SAMPLED_ROWS, 0)])
        return any(has_prose(_parsed(value)) for row in rows for value in row)
    return False


def holds_conversation(path: Path) -> bool:
    try:
        if api.is_database(path):
            return any(ends_in_prose(path, table, size) for table, size in table_sizes(path).items())
        with path.open("rb") as file:
            return bool(SPEAKER.search(file.read(SAMPLED_BYTES)))
    except OSError:
        return False


def file_problems(providers: Iterable[api.Provider], bundles: list[discovery.FoundBundle]) -> Iterator[Problem]:
    """One for each source that has gained files of conversation well after the last that its provider found."""
    machine = discovery.this_machine()
    for provider in providers:
        found = [bundle for bundle in bundles if bundle.provider is provider]
        if file := next(files_passed_over(provider, machine, found, SIDE_FILE_SECONDS), None):
            yield problems.unread(provider.name, file, "holds messages")


def files_passed_over(
    provider: api.Provider, machine: api.Machine, bundles: list[discovery.FoundBundle], seconds_later: float = 0
) -> Iterator[Path]:
    """Files of conversation in a provider's stores that are newer than all of `bundles`."""
    since = max((found.modified for found in bundles), default=0) + seconds_later
    scanned = {file for found in bundles for file in found.bundle.files}
    for store in discovery.stores_of(provider, machine, []):
        yield from _newer_files(provider, store, scanned, since)


def _newer_files(provider: api.Provider, store: Path, scanned: set[Path], since: float) -> Iterator[Path]:
    """Looks in the folders where the provider's files lie, and in any that is named as if for conversation."""
    usual = {pattern.partition("/")[0] for pattern in provider.expected if "/" in pattern}
    # An editor's storage is shared with every other extension.
    folders = [
        entry.path
        for entry in _entries(store)
        if entry.is_dir(follow_symlinks=False)
        and (entry.name in usual or CONVERSATION_FOLDER.search(entry.name))
        and not entry.name.endswith("Storage")
    ]
    while folders:
        folder = folders.pop()
        entries = _entries(folder)
        folders += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
        if _modified(folder) <= since:  # A new file changes its folder's time, so most folders cost only this.
            continue
        files = [Path(entry.path) for entry in entries if entry.is_file(follow_symlinks=False)]
        others = [file for file in files if file not in scanned and not file.name.endswith(OTHER_SUFFIXES)]
        recent = [file for file in others if _modified(file) > since]
        yield from filter(holds_conversation, recent[:MAX_SAMPLED_FILES])


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return []


def _modified(path: str | Path) -> float:
    try:
        return Path(path).stat().st_mtime
    except OSError:
        return 0


def _count(database: sqlite3.Connection, table: str) -> int:
    return int(database.execute(f"SELECT count(*) FROM {_quoted(table)}").fetchone()[0])


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _parsed(value: object) -> object:
    """Keeps the spaces between the fields of JSON from passing for prose."""
    return (api.loads(value) or value) if isinstance(value, str | bytes) else value
