"""Cursor: where its editor, its agent and its CLI keep conversations, and whose each file is."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from conversations.provider import (
    Bundle,
    LineFile,
    Machine,
    Part,
    Provider,
    Resumable,
    Session,
    SourceError,
    as_dict,
    database_bundle,
    dicts,
    is_database,
    moment,
    peek,
    walk,
)
from ingest.providers.cursor import databases, parts
from ingest.providers.cursor.parser import CursorParser

TRANSCRIPTS = "agent-transcripts"
DATABASES = ("globalStorage/state.vscdb", "workspaceStorage/*/state.vscdb", "chats/*/*/store.db")


class Cursor(Provider):
    name = "cursor"
    version = 2
    parser = CursorParser
    expected = (*DATABASES, f"projects/*/{TRANSCRIPTS}/**/*")

    def stores(self, machine: Machine) -> list[Path]:
        command_line = [
            machine.folder("CURSOR_CONFIG_DIR", ".cursor"),
            machine.home / ".cursor",  # The editor writes its transcripts here, wherever the CLI does.
            machine.folder("XDG_CONFIG_HOME", ".config") / "cursor",
        ]
        return [*machine.app_folders("Cursor/User"), *command_line]

    def scan(self, store: Path) -> Iterator[Bundle]:
        for pattern in DATABASES:
            yield from (_with_side_file(store, path) for path in sorted(store.glob(pattern)) if not path.is_symlink())
        for folder in sorted(store.glob(f"projects/*/{TRANSCRIPTS}")):
            yield from (Bundle(store, [file]) for file in walk(folder) if file.suffix in (".jsonl", ".txt"))

    def claim(self, path: Path) -> Bundle | None:
        try:
            if is_database(path):
                return _with_side_file(path.parent, path) if databases.is_cursors(path) else None
            if not _is_transcript(path):
                return None
        except (OSError, SourceError):
            return None
        return Bundle(path.parent, [path])

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        file = bundle.files[0]
        if file.suffix in (".vscdb", ".db") or is_database(file):
            yield from databases.sessions(bundle.root, file)
            return
        name = parts.TEXT_TRANSCRIPT if file.suffix == ".txt" and not _is_json_transcript(file) else parts.TRANSCRIPT
        held: list[Part] = [LineFile(name, bundle.root, file)]
        if slug := next((folder.parent.name for folder in file.parents[:3] if folder.name == TRANSCRIPTS), ""):
            held.append(parts.context(parts.TRANSCRIPT_CONTEXT, bundle.root, file, slug=slug))
        yield Session(file.stem, held, parent=file.parent.parent.name if file.parent.name == "subagents" else None)

    def resume(self, thread: Resumable) -> str | None:
        # No command opens a chat of the editor's.
        return thread.command("cursor-agent", f"--resume={thread.session_id}") if parts.CLI in thread.parts else None

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("lastUpdatedAt") or data.get("lastSendTime") or data.get("createdAt"))


def _with_side_file(root: Path, path: Path) -> Bundle:
    side_file = path.with_name(databases.CLI_SIDE_FILE if path.name == "store.db" else databases.WORKSPACE_SIDE_FILE)
    return Bundle(root, [*database_bundle(root, path).files, side_file])


def _is_json_transcript(file: Path) -> bool:
    with file.open("rb") as opened:
        if not opened.read(64).lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{"):
            return False
    line = next(peek(file), {})
    return line.keys() == {"role", "message"} and bool(dicts(as_dict(line["message"]).get("content")))


def _is_transcript(file: Path) -> bool:
    if file.suffix != ".txt":
        return _is_json_transcript(file)
    with file.open("rb") as opened:
        start = opened.read(4096).decode("utf-8-sig", "replace")
    return (start.startswith("user:") and "<user_query>" in start) or _is_json_transcript(file)
