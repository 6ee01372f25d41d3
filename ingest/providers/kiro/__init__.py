"""Kiro CLI: where its sessions are, and whose each file is."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from conversations.provider import (
    Bundle,
    LineFile,
    Machine,
    Part,
    Provider,
    RestoreTarget,
    Resumable,
    Session,
    WholeFile,
    as_dict,
    as_str,
    loads,
    moment,
    peek,
    walk,
)
from ingest.providers.kiro.parser import DETAILS, KiroParser

SESSIONS = "sessions/cli"
OPENING_KINDS = ("Prompt", "AssistantMessage", "ToolResults", "Compaction", "Clear")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Kiro(Provider):
    name = "kiro"
    parser = KiroParser
    expected = ("sessions/**/*.jsonl",)

    def stores(self, machine: Machine) -> list[Path]:
        return [machine.folder("KIRO_HOME", ".kiro")]

    def scan(self, store: Path) -> Iterator[Bundle]:
        return (_bundle(store, file) for file in walk(store / SESSIONS) if file.suffix == ".jsonl" or file.is_dir())

    def claim(self, path: Path) -> Bundle | None:
        transcript = path.with_suffix(".jsonl") if path.suffix == ".json" else path
        if not transcript.is_file():
            return None
        entry = next(peek(transcript), {})
        if entry.get("version") != "v1" or entry.get("kind") not in OPENING_KINDS:
            return None
        return _bundle(path.parents[2] if path.parent.match(SESSIONS) else path.parent, transcript)

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        transcript, *side_files = bundle.files
        if transcript.suffix == ".json":
            return  # The transcript was deleted after the scan.
        if not transcript.stat().st_size:
            return  # Kiro makes the file when it starts, before anything is said.
        parts: list[Part] = [LineFile("transcript", bundle.root, transcript)]
        parts += [WholeFile(DETAILS, bundle.root, file) for file in side_files]
        yield Session(_session_id(transcript, side_files), parts)

    def resume(self, thread: Resumable) -> str:
        return thread.command("kiro-cli", "chat", "--resume-id", thread.session_id)

    def restored_path(self, file: RestoreTarget) -> PurePosixPath | None:
        """Kiro finds a session by its files' names, so a renamed one would be of no use to it."""
        return PurePosixPath(SESSIONS, file.path.name) if _is_named_by_id(file.path) else None

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        meta = as_dict(as_dict(data.get("data")).get("meta"))
        return moment(meta.get("timestamp") or data.get("updated_at"))


def _bundle(root: Path, transcript: Path) -> Bundle:
    details = transcript.with_suffix(".json")
    return Bundle(root, [transcript] if details.is_symlink() else [transcript, details])


def _is_named_by_id(file: PurePath) -> bool:
    return file.parent.match(SESSIONS) or bool(UUID.fullmatch(file.stem))


def _session_id(transcript: Path, side_files: list[Path]) -> str:
    """No line names the session, so a renamed file is known by its details, or else by its first message."""
    if _is_named_by_id(transcript):
        return transcript.stem
    details = as_dict(loads(side_files[0].read_bytes())) if side_files else {}
    first_message = as_dict(next(peek(transcript), {}).get("data"))
    return as_str(details.get("session_id")) or as_str(first_message.get("message_id")) or transcript.stem
