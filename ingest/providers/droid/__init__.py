"""Factory's Droid: where its sessions are, and whose each file is."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from conversations.provider import (
    Bundle,
    LineFile,
    Machine,
    Part,
    Provider,
    Resumable,
    Returning,
    Session,
    WholeFile,
    as_str,
    peek,
    walk,
)
from ingest.providers.droid.parser import SETTINGS, DroidParser

SETTINGS_SUFFIX = ".settings.json"


class Droid(Provider):
    name = "droid"
    version = 2
    parser = DroidParser
    expected = ("sessions/**/*.jsonl",)

    def stores(self, machine: Machine) -> list[Path]:
        return [machine.home / ".factory"]

    def scan(self, store: Path) -> Iterator[Bundle]:
        return (_bundle(store, file) for file in walk(store / "sessions") if file.suffix == ".jsonl" or file.is_dir())

    def claim(self, path: Path) -> Bundle | None:
        if not _header(path):
            return None
        return _bundle(next((up.parent for up in path.parents[:3] if up.name == "sessions"), path.parent), path)

    def resume(self, thread: Resumable) -> str:
        return thread.command("droid", "--resume", thread.session_id)

    def restored_path(self, file: Returning) -> PurePosixPath | None:
        in_store = None if file.has_moved else file.if_below("sessions")
        return in_store or PurePosixPath("sessions", file.project.replace("/", "-"), file.path.name)

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        transcript, *settings = bundle.files
        if transcript.name.endswith(SETTINGS_SUFFIX):
            return  # The transcript was deleted after the scan.
        header = _header(transcript)
        parts: list[Part] = [LineFile("transcript", bundle.root, transcript)]
        parts += [WholeFile(SETTINGS, bundle.root, file) for file in settings]
        parent = as_str(header.get("callingSessionId")) or None
        yield Session(as_str(header.get("id")) or transcript.stem, parts, parent=parent)


def _bundle(root: Path, transcript: Path) -> Bundle:
    settings = transcript.with_suffix(SETTINGS_SUFFIX)
    return Bundle(root, [transcript] if settings.is_symlink() else [transcript, settings])


def _header(file: Path) -> dict[str, Any]:
    line = next(peek(file), {})
    return line if line.get("type") == "session_start" and "id" in line else {}
