"""The Grok CLI: where its sessions are, and which of a session's files are kept."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

from conversations.provider import (
    Bundle,
    LineFile,
    Machine,
    Part,
    Provider,
    Resumable,
    Returning,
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
from ingest.providers.grok.parser import HISTORY, LOCATION, SUMMARY, UPDATES, GrokParser
from ingest.providers.grok.updates import params_of

FILE_NAMES = (UPDATES, HISTORY, SUMMARY)
MAX_SUMMARY_BYTES = 1 << 20
HISTORY_FIELDS = {"synthetic_reason", "prompt_index", "model_id"}


class Grok(Provider):
    name = "grok"
    version = 2
    parser = GrokParser
    expected = (f"sessions/*/*/{UPDATES}", f"sessions/*/*/{HISTORY}")

    def stores(self, machine: Machine) -> list[Path]:
        return [machine.folder("GROK_HOME", ".grok")]

    def scan(self, store: Path) -> Iterator[Bundle]:
        folders: dict[Path, list[Path]] = {}
        for file in walk(store / "sessions"):
            if (file.name in FILE_NAMES and file.parents[2] == store / "sessions") or file.is_dir():
                folders.setdefault(file.parent, []).append(file)
        return (Bundle(store, files) for files in folders.values())

    def claim(self, path: Path) -> Bundle | None:
        root = next((up.parent for up in path.parents[:3] if up.name == "sessions"), path.parent)
        if path.name not in FILE_NAMES:
            return Bundle(root, [path]) if _id_in_updates(path) else None
        files = {
            name: file for name in FILE_NAMES if (file := path.with_name(name)).is_file() and not file.is_symlink()
        }
        is_ours = (
            (SUMMARY in files and _info(files[SUMMARY]).keys() >= {"id", "cwd"})
            or (UPDATES in files and _id_in_updates(files[UPDATES]))
            or (HISTORY in files and any(line.keys() & HISTORY_FIELDS for line in islice(peek(files[HISTORY]), 5)))
        )
        return Bundle(root, sorted(files.values())) if is_ours else None

    def resume(self, thread: Resumable) -> str:
        return thread.command("grok", "--resume", thread.session_id)

    def restored_path(self, file: Returning) -> PurePosixPath | None:
        if not (file.if_below("sessions") and file.has_moved):
            return file.if_below("sessions")
        return PurePosixPath("sessions", quote(file.project, safe=""), *file.path.parts[2:])

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("timestamp") or data.get("updated_at"))

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        # Under another name, only the log of updates can have been claimed.
        files = {file.name if file.name in FILE_NAMES else UPDATES: file for file in bundle.files}
        log = next((name for name in (UPDATES, HISTORY) if name in files and files[name].stat().st_size), None)
        if log is None:
            return
        folder = files[log].parent
        info = _info(files[SUMMARY]) if SUMMARY in files else {}
        parts: list[Part] = [LineFile(log, bundle.root, files[log])]
        if SUMMARY in files:
            parts.append(WholeFile(SUMMARY, bundle.root, files[SUMMARY]))
        if not info.get("cwd") and (cwd := _cwd(folder.parent)):
            parts.append(Rows(LOCATION, bundle.root, folder / LOCATION, lambda: [("", {"cwd": cwd})]))
        # A fork's copied updates may still name the original, so the folder is believed before them.
        in_store = folder.parent.parent.name == "sessions"
        session_id = as_str(info.get("id")) or ("" if in_store else _id_in_updates(files[log])) or folder.name
        yield Session(session_id, parts)


def _info(summary: Path) -> dict[str, Any]:
    with summary.open("rb") as file:
        return as_dict(as_dict(loads(file.read(MAX_SUMMARY_BYTES))).get("info"))


def _id_in_updates(file: Path) -> str:
    params = params_of(next(peek(file), {}))
    return as_str(params.get("sessionId")) if "sessionUpdate" in as_dict(params.get("update")) else ""


def _cwd(project_folder: Path) -> str:
    """The folder is named after the directory, unless that would be too long."""
    note = project_folder / ".cwd"
    if note.is_file() and not note.is_symlink():
        return note.read_text("utf-8-sig", "replace").strip()
    return unquote(project_folder.name) if project_folder.name.startswith("%2F") else ""
