"""Mistral Vibe: where its sessions are, and whose each file is."""

import re
import tomllib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from conversations.provider import (
    Bundle,
    LineFile,
    Machine,
    Part,
    Provider,
    RestoreTarget,
    Resumable,
    Rows,
    Session,
    WholeFile,
    as_dict,
    as_str,
    loads,
    moment,
    peek,
    walk,
)
from ingest.providers.vibe.parser import CARRIED, META, TRANSCRIPT, VibeParser

MESSAGES_FILE = "messages.jsonl"
META_FILE = "meta.json"
SHORT_ID_CHARACTERS = 8
SESSION_FOLDER = re.compile(r".+_\d{8}_\d{6}_(?P<short_id>[^_]+)")


class Vibe(Provider):
    name = "vibe"
    parser = VibeParser
    expected = ("**/*.jsonl", "session_*.json")

    def stores(self, machine: Machine) -> list[Path]:
        home = machine.folder("VIBE_HOME", ".vibe")
        default = home / "logs/session"
        chosen = _chosen_store(home / "config.toml", machine)
        return [chosen, default] if chosen else [default]

    def scan(self, store: Path) -> Iterator[Bundle]:
        return (_bundle(store, file) for file in walk(store) if file.name == MESSAGES_FILE or file.is_dir())

    def claim(self, path: Path) -> Bundle | None:
        transcript = path.with_name(MESSAGES_FILE) if path.name == META_FILE else path
        if not transcript.is_file():
            return None
        message = next(peek(transcript), {})
        folders = [folder for folder in transcript.parents[:3] if SESSION_FOLDER.fullmatch(folder.name)]
        # Without `injected`, which early versions lack, a line is like any chat log's.
        is_in_place = transcript.name == MESSAGES_FILE and transcript.parent in folders
        if "role" not in message or not ("injected" in message or is_in_place):
            return None
        return _bundle(folders[-1].parent if folders else transcript.parent, transcript)

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        transcript, *side_files = bundle.files
        if transcript.name == META_FILE:
            return  # The transcript was deleted after the scan.
        folder = transcript.parent
        meta = _meta(folder) if side_files else {}
        parts: list[Part] = [LineFile(TRANSCRIPT, bundle.root, transcript)]
        parts += [WholeFile(META, bundle.root, file) for file in side_files]
        parent = None
        if folder.parent.name == "agents":
            caller = folder.parent.parent
            parent = _session_id(caller, _meta(caller))
        elif carried := _carried_totals(folder, as_str(meta.get("parent_session_id"))):
            parts.append(Rows(CARRIED, bundle.root, folder / CARRIED, lambda: [("stats", carried)]))
        session_id = _session_id(folder, meta) if transcript.name == MESSAGES_FILE else ""
        first_message_id = as_str(next(peek(transcript), {}).get("message_id"))
        yield Session(session_id or first_message_id or folder.name, parts, parent=parent or None)

    def resume(self, thread: Resumable) -> str:
        return thread.command("vibe", "--resume", thread.session_id)

    def restored_path(self, file: RestoreTarget) -> PurePosixPath | None:
        return file.path if SESSION_FOLDER.fullmatch(file.path.parts[0]) else None

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("end_time"))


def _chosen_store(config: Path, machine: Machine) -> Path | None:
    """Where Vibe's settings have moved its sessions to. A copied home's settings speak of another machine."""
    if not machine.is_live:
        return None
    try:
        settings = tomllib.loads(config.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    chosen = as_str(as_dict(settings.get("session_logging")).get("save_dir"))
    if chosen.startswith("~/"):
        return machine.home / chosen.removeprefix("~/")
    return Path(chosen) if chosen.startswith("/") else None


def _bundle(root: Path, transcript: Path) -> Bundle:
    meta = transcript.with_name(META_FILE)
    has_meta = transcript.name == MESSAGES_FILE and not meta.is_symlink()
    return Bundle(root, [transcript, meta] if has_meta else [transcript])


def _meta(folder: Path) -> dict[str, Any]:
    file = folder / META_FILE
    return as_dict(loads(file.read_bytes())) if file.is_file() else {}


def _session_id(folder: Path, meta: dict[str, Any]) -> str:
    """The folder's name ends with the start of the id, which is all that `vibe --resume` looks at."""
    named = SESSION_FOLDER.fullmatch(folder.name)
    return as_str(meta.get("session_id")) or (named["short_id"] if named else "")


def _carried_totals(folder: Path, previous_id: str) -> dict[str, Any]:
    """A compaction or a rewind starts a new session, whose token totals go on from those of the session before."""
    if not previous_id:
        return {}
    ending = f"_{previous_id[:SHORT_ID_CHARACTERS]}"
    previous = next((sibling for sibling in folder.parent.iterdir() if sibling.name.endswith(ending)), None)
    return as_dict(_meta(previous).get("stats")) if previous else {}
