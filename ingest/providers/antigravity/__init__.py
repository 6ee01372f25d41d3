"""Google's Antigravity: where its conversations are, and whose each file is."""

import re
from collections.abc import Iterable, Iterator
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
    Rows,
    Session,
    as_str,
    fingerprint,
    loads,
    moment,
    peek,
    walk,
)
from ingest.providers.antigravity.parser import CONTEXT, FULL, SHORT, AntigravityParser
from ingest.providers.antigravity.steps import SUBAGENTS_CREATED, subagents_in

EDITOR_STORES = ("antigravity", "antigravity-ide")
LOGS = ".system_generated/logs"
PROMPT_HISTORY = "history.jsonl"
PART_NAMES = {"transcript.jsonl": SHORT, "transcript_full.jsonl": FULL}
OWN_LOG = re.compile(r"/brain/([\w-]+)/\.system_generated/logs/")


class Antigravity(Provider):
    name = "antigravity"
    parser = AntigravityParser
    expected = (f"brain/*/{LOGS}/*.jsonl",)

    def stores(self, machine: Machine) -> list[Path]:
        return [machine.home / ".gemini" / name for name in ("antigravity-cli", *EDITOR_STORES)]

    def scan(self, store: Path) -> Iterator[Bundle]:
        """A store is one bundle, because only other files say what a conversation's project and parent are."""
        folders = sorted(folder for folder in store.glob("brain/*") if not folder.is_symlink())
        if transcripts := _transcripts(folders):
            yield _bundle(store, transcripts)

    def claim(self, path: Path) -> Bundle | None:
        if not {"step_index", "source", "type"} <= next(peek(path), {}).keys():
            return None
        folder = _conversation_folder(path)
        if folder is None:
            return Bundle(path.parent, [path])
        family = [folder, *(folder.with_name(agent) for agent in _subagents(path))]
        root = folder.parent.parent if folder.parent.name == "brain" else folder.parent
        return _bundle(root, _transcripts(family))

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        history = bundle.root / PROMPT_HISTORY
        projects = _projects(history) if history in bundle.files else {}
        conversations: dict[str, list[Path]] = {}
        for file in bundle.files:
            if file != history:
                conversations.setdefault(_conversation_id(file), []).append(file)
        parents = {agent: caller for caller, files in conversations.items() for agent in _subagents(files[-1])}
        for conversation, files in conversations.items():
            parent = parents.get(conversation, "")
            project = projects.get(conversation) or projects.get(parent, "")
            parts: list[Part] = [LineFile(PART_NAMES.get(file.name, SHORT), bundle.root, file) for file in files]
            if parent or project:
                context = {"context": {"parent": parent, "project": project}}
                parts.append(Rows(CONTEXT, bundle.root, files[0].with_name(CONTEXT), context.items))
            versions = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]
            yield Session(conversation, parts, stamp=f"{versions} {parent} {project}")

    def resume(self, thread: Resumable) -> str | None:
        is_from_editor = any(f"/.gemini/{name}/" in thread.path for name in EDITOR_STORES)
        return None if is_from_editor else thread.command("agy", "--conversation", thread.session_id)

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("created_at"))


def _transcripts(folders: Iterable[Path]) -> list[Path]:
    return [file for folder in folders for file in walk(folder / LOGS) if _conversation_folder(file)]


def _bundle(root: Path, transcripts: list[Path]) -> Bundle:
    history = root / PROMPT_HISTORY
    return Bundle(root, transcripts if history.is_symlink() else [*transcripts, history])


def _conversation_folder(file: Path) -> Path | None:
    return file.parents[2] if file.name in PART_NAMES and file.parent.match(LOGS) else None


def _conversation_id(transcript: Path) -> str:
    """A file that was moved is known by the path that its checkpoint gives, or else by its first step."""
    if folder := _conversation_folder(transcript):
        return folder.name
    for step in peek(transcript):
        if step.get("type") == "CHECKPOINT" and (named := OWN_LOG.findall(as_str(step.get("content")))):
            return str(named[-1])
    return f"{abs(fingerprint(str(next(peek(transcript), {})))):016x}"


def _projects(history: Path) -> dict[str, str]:
    """The directory of each conversation's first prompt."""
    projects: dict[str, str] = {}
    for prompt in peek(history):
        if conversation := as_str(prompt.get("conversationId")):
            projects.setdefault(conversation, as_str(prompt.get("workspace")))
    return projects


def _subagents(transcript: Path) -> list[str]:
    """The ids of the conversations that this one started."""
    marker = SUBAGENTS_CREATED.encode()
    try:
        with transcript.open("rb") as lines:
            steps = [loads(line) for line in lines if marker in line]
    except OSError:
        return []  # Capturing the file reports it.
    return [agent for step in steps if isinstance(step, dict) for agent in subagents_in(step)]
