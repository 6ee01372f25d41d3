"""Pi and its fork Oh My Pi: where their sessions are, and whose each file is."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from conversations.provider import (
    Bundle,
    LineFile,
    Machine,
    Provider,
    Resumable,
    Returning,
    Session,
    as_dict,
    as_str,
    loads,
    moment,
    peek,
    walk,
)
from ingest.providers.pi.parser import OMP_ENTRIES, PiParser

SESSION_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+)")
OPENING_LINES = 8


class _PiFamily(Provider):
    version = 2
    parser = PiParser
    expected = ("sessions/**/*.jsonl",)

    def scan(self, store: Path) -> Iterator[Bundle]:
        files = [file for file in walk(store / "sessions") if file.suffix == ".jsonl" or file.is_dir()]
        # A folder that the user chose holds the sessions itself, perhaps among other things.
        loose = sorted([*store.glob("*.jsonl"), *store.glob("--*--/*.jsonl")])
        files += [file for file in loose if SESSION_NAME.fullmatch(file.stem) and not file.is_symlink()]
        return (Bundle(store, [file]) for file in files)

    def restored_path(self, file: Returning) -> PurePosixPath | None:
        return file.if_below("sessions") or "sessions" / file.path

    def claim(self, path: Path) -> Bundle | None:
        if not _header(path) or _writer(path) != self.name:
            return None
        return Bundle(next((up.parent for up in path.parents[:4] if up.name == "sessions"), path.parent), [path])

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        (file,) = bundle.files
        # Without its header, a sub-agent's file says nothing of whose it is. It is read when the header is there.
        if session_id := as_str(_header(file).get("id")) or _id_in_name(file.stem):
            yield Session(session_id, [LineFile("transcript", bundle.root, file)], parent=self.parent_of(file))

    def parent_of(self, file: Path) -> str | None:
        return None

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("timestamp") or data.get("updatedAt"))


class Pi(_PiFamily):
    name = "pi"

    def stores(self, machine: Machine) -> list[Path]:
        agent = machine.folder("PI_CODING_AGENT_DIR", ".pi/agent")
        for_all = [machine.env.get("PI_CODING_AGENT_SESSION_DIR", ""), _session_dir(agent)]
        stores = [agent]
        # A relative folder is below wherever Pi was started.
        for start in (machine.home, *machine.projects()):
            for folder in filter(None, [*for_all, _session_dir(start / ".pi")]):
                stores.append(machine.home / folder[2:] if folder.startswith("~/") else start / folder)
        # The usual folder may be named outright, and is read already.
        return [store for store in dict.fromkeys(stores) if not store.is_relative_to(agent / "sessions")]

    def resume(self, thread: Resumable) -> str:
        return thread.command("pi", "--session", thread.path)


class Omp(_PiFamily):
    name = "omp"

    def stores(self, machine: Machine) -> list[Path]:
        return [machine.folder("OMP_CODING_AGENT_DIR", ".omp/agent")]

    def resume(self, thread: Resumable) -> str:
        return thread.command("omp", "--resume", thread.session_id)

    def parent_of(self, file: Path) -> str | None:
        """A sub-agent's header does not name its parent, but its folder is named after the parent's file."""
        beside = Path(f"{file.parent}.jsonl")
        return (as_str(_header(beside).get("id")) if beside.is_file() else "") or _id_in_name(file.parent.name)


def _session_dir(settings_folder: Path) -> str:
    settings = settings_folder / "settings.json"
    try:
        folder = as_str(as_dict(loads(settings.read_bytes())).get("sessionDir")) if settings.is_file() else ""
    except OSError:  # A project that cannot be entered says nothing about Pi.
        return ""
    return folder if folder.isprintable() else ""


def _id_in_name(name: str) -> str | None:
    match = SESSION_NAME.fullmatch(name)
    return match[1] if match else None


def _header(file: Path) -> dict[str, Any]:
    lines = islice(peek(file), 2)  # Oh My Pi puts a title first.
    return next((line for line in lines if line.get("type") == "session" and line.keys() >= {"id", "cwd"}), {})


def _writer(file: Path) -> str:
    """The two share a header, so Oh My Pi is known by its own entries or, in its older files, by its folder."""
    for line in islice(peek(file), OPENING_LINES):
        kind = as_str(line.get("type"))
        if kind in OMP_ENTRIES or (kind == "model_change" and "model" in line):
            return Omp.name
    return Omp.name if ".omp" in file.parts else Pi.name
