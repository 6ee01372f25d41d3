"""Qwen Code: a fork of Gemini CLI, which has since taken a format of its own."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from conversations.provider import (
    Bundle,
    LineFile,
    Machine,
    RestoreTarget,
    Resumable,
    Session,
    as_dict,
    as_str,
    loads,
    peek,
)
from ingest.providers.gemini_cli import GeminiCli
from ingest.providers.gemini_cli.projects import project_hash
from ingest.providers.qwen.parser import TRANSCRIPT, QwenParser

TRANSCRIPTS = ("projects/*/chats/*.jsonl", "projects/*/chats/archive/*.jsonl", "projects/*/subagents/*/agent-*.jsonl")
EARLY_TRANSCRIPTS = "tmp/*/chats/*.json"  # in Gemini CLI's format
EARLY_REPLY = re.compile(rb'"type"\s*:\s*"qwen"')
HEAD_BYTES = 1 << 16
HEAD_LINES = 50


class Qwen(GeminiCli):
    name = "qwen"
    parser = QwenParser
    expected = (*TRANSCRIPTS, EARLY_TRANSCRIPTS)
    restore_notice = ""

    def stores(self, machine: Machine) -> list[Path]:
        home = machine.folder("QWEN_HOME", ".qwen")
        stores = [home, *_configured_store(machine, home)]
        if machine.env.get("QWEN_RUNTIME_DIR"):
            stores.insert(0, machine.folder("QWEN_RUNTIME_DIR", ""))
        projects = machine.projects() if any(home.glob(EARLY_TRANSCRIPTS)) else []
        self.projects_by_hash = {project_hash(str(path)): str(path) for path in projects}
        return stores

    def scan(self, store: Path) -> Iterator[Bundle]:
        for pattern in TRANSCRIPTS:
            # A session's side logs have a second dot in their names.
            files = [file for file in sorted(store.glob(pattern)) if _is_agent(file) or "." not in file.stem]
            yield from (Bundle(store, [file]) for file in files if not file.is_symlink())
        for file in sorted(store.glob(EARLY_TRANSCRIPTS)):
            if not file.is_symlink():
                yield Bundle(store, [file], stamp=self.projects_by_hash.get(file.parents[1].name, ""))

    def claim(self, path: Path) -> Bundle | None:
        if path.suffix == ".json":
            with path.open("rb") as file:
                is_ours = "/.qwen/" in str(path) or EARLY_REPLY.search(file.read(HEAD_BYTES))
            return super().claim(path) if is_ours else None
        # Claude Code's lines have the same envelope, but their messages have `content`.
        lines = islice(peek(path), HEAD_LINES) if path.suffix == ".jsonl" else ()
        if not any(line.keys() >= {"uuid", "sessionId"} and "parts" in as_dict(line.get("message")) for line in lines):
            return None
        root = next((folder.parent for folder in path.parents[2:4] if folder.name == "projects"), path.parent)
        return Bundle(root, [path])

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        file = bundle.files[0]
        if file.suffix == ".json":
            yield from super().sessions(bundle)
            return
        first = next(peek(file), {})
        session_id = as_str(first.get("sessionId"))
        parts = [LineFile(TRANSCRIPT, bundle.root, file)]
        if agent := first.get("isSidechain") and as_str(first.get("agentId")):
            yield Session(f"agent-{agent}", parts, parent=session_id or file.parent.name, scoped=True)
        elif first:
            yield Session(session_id or file.stem, parts)

    def resume(self, thread: Resumable) -> str | None:
        return thread.command("qwen", "--resume", thread.session_id) if TRANSCRIPT in thread.parts else None

    def restored_path(self, file: RestoreTarget) -> PurePosixPath | None:
        return None if file.has_moved else file.if_below("projects")  # It refuses records from another directory.


def _is_agent(file: Path) -> bool:
    return file.name.startswith("agent-")


def _configured_store(machine: Machine, home: Path) -> Iterator[Path]:
    """Yields the `runtimeOutputDir` of the user's settings, unless it is relative to each project."""
    try:
        settings = as_dict(loads((home / "settings.json").read_bytes()))
    except OSError:
        return
    folder = as_str(as_dict(settings.get("advanced")).get("runtimeOutputDir"))
    if folder.startswith(("/", "~/")):
        yield machine.home / folder.removeprefix("~/")
