"""Gemini CLI: where its transcripts and prompt logs are, and whose each is."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

from conversations.provider import (
    Bundle,
    Document,
    LineFile,
    Machine,
    Parser,
    Part,
    Provider,
    Resumable,
    Returning,
    Rows,
    Session,
    SourceError,
    as_dict,
    as_str,
    dicts,
    loads,
    moment,
    peek,
    walk,
)
from ingest.providers.gemini_cli.parser import PROJECT, PROMPTS, GeminiParser
from ingest.providers.gemini_cli.projects import MARKER, project_hash, recorded_project

PROMPT_LOG = "logs.json"
SANDBOX_STORE = ".cache/.gemini"  # The macOS sandbox may not write to the usual one.
HEAD_BYTES = 4096
HASH = re.compile(r"[0-9a-f]{64}")
SLASH_COMMAND = re.compile(r"/[\w:-]+(\s|$)")


class GeminiCli(Provider):
    name = "gemini-cli"
    version = 2
    parser: type[Parser] = GeminiParser
    expected: ClassVar[tuple[str, ...]] = ("tmp/*/chats/**/*.json", "tmp/*/chats/**/*.jsonl")
    restore_notice = (
        "Whenever Gemini CLI starts, it deletes the other sessions whose last message is over 30 days old. "
        "So resume this one first, and say something in it."
    )

    def __init__(self) -> None:
        self.projects_by_hash: dict[str, str] = {}

    def stores(self, machine: Machine) -> list[Path]:
        home = machine.folder("GEMINI_CLI_HOME", "")
        stores = [home / ".gemini", home / SANDBOX_STORE]
        # Only this method is shown the machine, and `sessions` needs its projects to tell what a hash stands for.
        has_hashes = any(HASH.fullmatch(folder.name) for store in stores for folder in store.glob("tmp/*"))
        self.projects_by_hash = (
            {project_hash(str(path)): str(path) for path in machine.projects()} if has_hashes else {}
        )
        return stores

    def scan(self, store: Path) -> Iterator[Bundle]:
        for folder in sorted(store.glob("tmp/*/")):
            files = [file for file in walk(folder / "chats") if file.suffix in (".json", ".jsonl") or file.is_dir()]
            if (folder / PROMPT_LOG).is_file():
                files.append(folder / PROMPT_LOG)
            project = self.projects_by_hash.get(folder.name, "")
            yield from (Bundle(store, [file, folder / MARKER], stamp=project) for file in files)

    def claim(self, path: Path) -> Bundle | None:
        with path.open("rb") as file:
            if b'"projectHash"' not in file.read(HEAD_BYTES) or not _transcript(path.parent, path):
                return None
        folder = _project_folder(path)
        return Bundle(folder.parent.parent if folder.parent.name == "tmp" else folder, [path])

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        root = bundle.root
        file = bundle.files[0]
        if file.name == MARKER:
            return  # The transcript was deleted after the scan.
        if found := _transcript(root, file):
            header, part = found
            parent = file.parent.name if file.parent.parent.name == "chats" else None
            project = self._project(root, file, as_str(header.get("projectHash")))
            yield Session(header["sessionId"], [part, *project], parent=parent)
        elif file.name == PROMPT_LOG:
            project = self._project(root, file, file.parent.name)
            for session_id, prompts in _logged_prompts(file).items():
                yield Session(session_id, [Rows(PROMPTS, root, file, prompts.copy), *project])
        elif file.stat().st_size:
            raise SourceError("it is not a whole Gemini CLI transcript. It is read again when it changes")

    def _project(self, root: Path, file: Path, hashed: str) -> list[Part]:
        folder = _project_folder(file)
        project = recorded_project(folder, hashed) or self.projects_by_hash.get(hashed)
        return [Rows(PROJECT, root, folder / "project.json", lambda: [("", {"path": project})])] if project else []

    def resume(self, thread: Resumable) -> str | None:
        has_transcript = set(thread.parts) - {PROJECT, PROMPTS}
        sandbox = ["--sandbox"] if f"/{SANDBOX_STORE}/" in thread.path else []
        return thread.command("gemini", *sandbox, "--resume", thread.session_id) if has_transcript else None

    def restored_path(self, file: Returning) -> PurePosixPath | None:
        return None if file.has_moved else file.if_below("tmp")  # Only the harness can name a project's folder.

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("timestamp") or (as_dict(data.get("$set")) or data).get("lastUpdated"))


def _project_folder(file: Path) -> Path:
    return next((folder.parent for folder in file.parents[:2] if folder.name == "chats"), file.parent)


def _transcript(root: Path, file: Path) -> tuple[dict[str, Any], Part] | None:
    """A file's header, and its part. One session can have several files, which their start times tell apart."""
    first = next(peek(file), {})
    is_log = _is_header(first) and "messages" not in first
    if not is_log and _is_header(whole := as_dict(loads(file.read_bytes()))):
        return whole, Document(f"document/{as_str(whole.get('startTime'))}", root, file, whole, "messages", "id")
    return (first, LineFile(f"log/{as_str(first.get('startTime'))}", root, file)) if _is_header(first) else None


def _is_header(value: dict[str, Any]) -> bool:
    return bool(as_str(value.get("sessionId"))) and "projectHash" in value


def _logged_prompts(file: Path) -> dict[str, list[tuple[str, Any]]]:
    """By session, leaving out those in which the user only gave commands such as /quit."""
    sessions: dict[str, list[tuple[str, Any]]] = defaultdict(list)
    for entry in dicts(loads(file.read_bytes())):
        sessions[as_str(entry.get("sessionId"))].append((str(entry.get("messageId")), entry))
    return {
        session_id: rows
        for session_id, rows in sessions.items()
        if session_id and not all(SLASH_COMMAND.match(as_str(entry.get("message"))) for _, entry in rows)
    }
