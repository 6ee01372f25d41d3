"""GitHub Copilot: where the CLI and VS Code keep their chats, and whose each file is."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from conversations.provider import (
    Bundle,
    Document,
    LineFile,
    Machine,
    Part,
    Provider,
    Resumable,
    Returning,
    Session,
    SourceError,
    WholeFile,
    as_dict,
    as_str,
    loads,
    moment,
    peek,
    walk,
)
from ingest.providers.copilot import parser as names
from ingest.providers.copilot.parser import CopilotParser

CHAT_FOLDERS = ("workspaceStorage/*/chatSessions", "globalStorage/emptyWindowChatSessions")
CLI_FOLDERS = ("session-state", "history-session-state")
DOCUMENT_MARKS = (b'"requests"', b'"responderUsername"', b'"chatMessages"')


class Copilot(Provider):
    name = "copilot"
    version = 2
    parser = CopilotParser
    expected = (
        "session-state/*.jsonl",
        "session-state/*/events*",
        "history-session-state/*",
        *(f"{folder}/*" for folder in CHAT_FOLDERS),
    )

    def stores(self, machine: Machine) -> list[Path]:
        return [machine.folder("COPILOT_HOME", ".copilot"), *machine.editor_folders()]

    def scan(self, store: Path) -> Iterator[Bundle]:
        for pattern in (*CLI_FOLDERS, *CHAT_FOLDERS):
            for folder in sorted(store.glob(pattern)):
                for file in walk(folder):
                    is_chat = file.parent == folder and file.suffix in (".json", ".jsonl")
                    if is_chat or (file.name == "events.jsonl" and file.parent.parent == folder) or file == folder:
                        yield _bundle(store, file)

    def claim(self, path: Path) -> Bundle | None:
        with path.open("rb") as file:
            opening = file.read(4096).lstrip(b"\xef\xbb\xbf \t\r\n")
        if not opening.startswith(b"{"):
            return None
        is_candidate = b'"session.start"' in opening or any(mark in opening for mark in DOCUMENT_MARKS)
        if not (is_candidate and _recognise(path.parent, path)):
            return None
        stores = (*CLI_FOLDERS, "workspaceStorage", "globalStorage")
        return _bundle(next((up.parent for up in path.parents[:3] if up.name in stores), path.parents[0]), path)

    def resume(self, thread: Resumable) -> str | None:
        is_cli = any(part in thread.parts for part in (names.EVENTS, names.FLAT_EVENTS, names.HISTORY))
        return thread.command("copilot", f"--resume={thread.session_id}") if is_cli else None

    def restored_path(self, file: Returning) -> PurePosixPath | None:
        return file.if_below(*CLI_FOLDERS)

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("timestamp") or as_dict(data.get("v", data)).get("lastMessageDate"))

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        file, *sides = bundle.files
        if file.name in (names.WORKSPACE, names.FOLDER) or not file.stat().st_size:
            return
        if found := _recognise(bundle.root, file):
            session_id, part = found
        elif file.suffix == ".jsonl":  # Its first line is damaged, or still being written.
            is_cli = any(folder.name == "session-state" for folder in file.parents[:2])
            session_id = ""
            part = LineFile(_events_name(file) if is_cli else names.CHAT_LOG, bundle.root, file)
        else:
            raise SourceError("it is not a Copilot chat in a known format, or it is cut short")
        session_id = session_id or (file.parent.name if file.name == "events.jsonl" else file.stem)
        yield Session(session_id, [*(WholeFile(side.name, bundle.root, side) for side in sides), part])


def _bundle(root: Path, file: Path) -> Bundle:
    sides = []
    if file.name == "events.jsonl":
        sides.append(file.with_name(names.WORKSPACE))
    elif file.parent.name == "chatSessions":
        sides.append(file.parent.with_name(names.FOLDER))
    return Bundle(root, [file, *(side for side in sides if side.is_relative_to(root) and not side.is_symlink())])


def _events_name(file: Path) -> str:
    return names.FLAT_EVENTS if file.parent.name == "session-state" else names.EVENTS


def _recognise(root: Path, file: Path) -> tuple[str, Part] | None:
    """The session id that a file states, and the part that it is."""
    for line in islice(peek(file), 1):
        if line.get("type") == "session.start":
            return as_str(as_dict(line.get("data")).get("sessionId")), LineFile(_events_name(file), root, file)
        if line.get("kind") == 0 and "requests" in as_dict(line.get("v")):
            return as_str(line["v"].get("sessionId")), LineFile(names.CHAT_LOG, root, file)
    document = as_dict(loads(file.read_bytes()))
    session_id = as_str(document.get("sessionId"))
    if "requests" in document and document.keys() & {"responderUsername", "creationDate"}:
        return session_id, Document(names.CHAT_SNAPSHOT, root, file, document, "requests", "requestId")
    if session_id and "chatMessages" in document:
        return session_id, Document(names.HISTORY, root, file, document, "chatMessages")
    return None
