"""Cuts Cursor's databases into sessions. `ItemTable` also holds login tokens, so only named keys are read from it."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from conversations.provider import (
    Document,
    Rows,
    Session,
    SourceError,
    as_dict,
    as_list,
    as_str,
    dicts,
    file_path,
    fingerprint,
    loads,
    read_database,
    tables_of,
)
from ingest.providers.cursor import parts

WORKSPACE_SIDE_FILE = "workspace.json"
CLI_SIDE_FILE = "meta.json"
CHAT_TABS = "workbench.panel.aichat.view.aichat.chatdata"
CLI_TABLES = {"meta", "blobs"}
DRAFT_FIELDS = ("text", "richText")
CONTENT_ID = re.compile(re.escape(parts.CONTENT_KEY) + r"\w+")
# Unlike `length`, `octet_length` does not read the value, and the database can hold many GB.
SIZE = "octet_length" if sqlite3.sqlite_version_info >= (3, 43) else "length"
IN_RANGE = "FROM cursorDiskKV WHERE key >= ? AND key < ?"


def is_cursors(path: Path) -> bool:
    with read_database(path) as database:
        tables = tables_of(database)
        if tables >= CLI_TABLES:
            return "agentId" in _cli_meta(database)
        return "cursorDiskKV" in tables or ("ItemTable" in tables and bool(_item(database, CHAT_TABS)))


def sessions(root: Path, path: Path) -> Iterator[Session]:
    with read_database(path) as database:
        tables = tables_of(database)
        if tables >= CLI_TABLES:
            yield _cli_session(database, root, path)
            return
        if not tables & {"cursorDiskKV", "ItemTable"}:
            raise SourceError(
                "it has none of the tables that Cursor is known to use (cursorDiskKV, ItemTable, or meta and blobs)"
            )
        if "cursorDiskKV" in tables:
            headers = _item(database, "composer.composerHeaders") if "ItemTable" in tables else {}
            yield from _composer_sessions(database, root, path, dicts(headers.get("allComposers")))
        if "ItemTable" in tables:
            yield from _workspace_sessions(database, root, path)


def _composer_sessions(
    database: sqlite3.Connection, root: Path, path: Path, headers: list[dict[str, Any]]
) -> Iterator[Session]:
    projects = {as_str(header.get("composerId")): _project_in(header) for header in headers}
    parents: dict[str, str] = {}
    stamps: dict[str, str] = {}
    for key, value in database.execute(f"SELECT key, value {IN_RANGE}", _key_range(parts.COMPOSER_KEY)):
        session = key.removeprefix(parts.COMPOSER_KEY)
        composer = _composer(value)
        # A bubble streams without its composer changing. A replaced row gets a new rowid, and an updated one grows.
        summary = f"SELECT count(*), total(rowid), total({SIZE}(value)) {IN_RANGE}"
        bubbles = tuple(database.execute(summary, _bubble_range(session)).fetchone())
        if bubbles[0] or composer.get("conversation"):
            stamps[session] = f"{fingerprint(repr(composer))} {bubbles}"
            projects[session] = projects.get(session) or _project_in(composer)
        parents |= dict.fromkeys(map(as_str, as_list(composer.get("subagentComposerIds"))), session)
    for session, stamp in stamps.items():
        parent = parents.get(session, "")
        project = projects[session] or projects.get(parent, "")
        rows = Rows(parts.EDITOR, root, path, partial(_composer_rows, database, session))
        context = parts.context(parts.EDITOR_CONTEXT, root, path, project=project, parent=parent)
        yield Session(session, [rows, context], parent=parent or None, stamp=f"{stamp} {project} {parent}")


def _composer_rows(database: sqlite3.Connection, session: str) -> Iterator[tuple[str, Any]]:
    yield parts.COMPOSER_KEY + session, _composer(_stored(database, parts.COMPOSER_KEY + session))
    contents: set[str] = set()
    for key, value in database.execute(f"SELECT key, value {IN_RANGE} ORDER BY key", _bubble_range(session)):
        if text := _text(value):
            bubble = loads(text)
            yield key, _without_secrets(bubble) if isinstance(bubble, dict) else text
            contents.update(CONTENT_ID.findall(as_str(as_dict(as_dict(bubble).get("toolFormerData")).get("result"))))
    for key in sorted(contents):
        if text := _stored(database, key):
            yield key, text


def _workspace_sessions(database: sqlite3.Connection, root: Path, path: Path) -> Iterator[Session]:
    project = file_path(_side_file(path, WORKSPACE_SIDE_FILE).get("folder"))
    context = parts.context(parts.WORKSPACE_CONTEXT, root, path, project=project)
    for composer in dicts(_item(database, "composer.composerData").get("allComposers")):
        if project and (session := as_str(composer.get("composerId"))):
            yield Session(session, [context], stamp=project)
    for tab in dicts(_item(database, CHAT_TABS).get("tabs")):
        if dicts(tab.get("bubbles")) and (session := as_str(tab.get("tabId"))):
            document = Document(parts.CHAT_TAB, root, path, tab, "bubbles", "id")
            yield Session(session, [document, context], stamp=f"{fingerprint(repr(tab))} {project}")


def _cli_session(database: sqlite3.Connection, root: Path, path: Path) -> Session:
    meta = _cli_meta(database)
    title = as_str(_side_file(path, CLI_SIDE_FILE).get("title"))

    def rows() -> Iterator[tuple[str, Any]]:
        yield parts.CLI_META_KEY, meta
        for key, data in database.execute("SELECT id, data FROM blobs ORDER BY rowid"):
            if isinstance(message := loads(_text(data)), dict):  # The rest is protobuf, of no known schema.
                yield key, message

    blobs = tuple(database.execute("SELECT count(*), max(rowid) FROM blobs").fetchone())
    return Session(
        as_str(meta.get("agentId")) or path.parent.name,
        [Rows(parts.CLI, root, path, rows), parts.context(parts.CLI_CONTEXT, root, path, title=title)],
        stamp=f"{meta} {blobs} {title}",
    )


def _cli_meta(database: sqlite3.Connection) -> dict[str, Any]:
    row = database.execute("SELECT value FROM meta WHERE key = '0'").fetchone()
    text = _text(row and row[0])
    with suppress(ValueError):
        text = _text(bytes.fromhex(text))
    return _without_secrets(as_dict(loads(text)))


def _composer(value: object) -> dict[str, Any]:
    composer = _without_secrets(as_dict(loads(_text(value))))
    return {name: field for name, field in composer.items() if name not in DRAFT_FIELDS}


def _without_secrets(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if "encryptionkey" not in name.lower()}


def _project_in(header: dict[str, Any]) -> str:
    uri = as_dict(as_dict(header.get("workspaceIdentifier")).get("uri"))
    return as_str(uri.get("fsPath") or uri.get("path"))


def _side_file(database: Path, name: str) -> dict[str, Any]:
    path = database.with_name(name)
    return as_dict(loads(path.read_bytes())) if path.is_file() else {}


def _item(database: sqlite3.Connection, key: str) -> dict[str, Any]:
    return as_dict(loads(_stored(database, key, "ItemTable")))


def _stored(database: sqlite3.Connection, key: str, table: str = "cursorDiskKV") -> str:
    row = database.execute(f"SELECT value FROM {table} WHERE key = ?", [key]).fetchone()
    return _text(row and row[0])


def _text(value: object) -> str:
    return value.decode("utf-8-sig", "replace") if isinstance(value, bytes) else as_str(value)


def _bubble_range(session: str) -> tuple[str, str]:
    return _key_range(f"{parts.BUBBLE_KEY}{session}:")


def _key_range(prefix: str) -> tuple[str, str]:
    """For keys that start with `prefix`, which ends in a colon. Unlike LIKE, a range uses the index."""
    return prefix, prefix[:-1] + ";"
