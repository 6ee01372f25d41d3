"""Codex: where its rollouts are, and whose each file is."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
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
    as_dict,
    as_str,
    loads,
    peek,
    walk,
)
from ingest.providers.codex.parser import FIRST_ROLLOUT, TITLE_INDEX, CodexParser

# A reverted thread has further files, named <thread id>_<rollout id>.
ROLLOUT = re.compile(r"rollout-\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?-([^_.]+)[^.]*\.(?:jsonl|jsonl\.zst|json)")
ARCHIVED = "archived_sessions"
FOLDERS = ("sessions", ARCHIVED)


class Codex(Provider):
    name = "codex"
    version = 2
    parser = CodexParser
    expected = ("sessions/**/rollout-*", "sessions/**/*.jsonl", "archived_sessions/*")

    def stores(self, machine: Machine) -> list[Path]:
        return [machine.folder("CODEX_HOME", ".codex")]

    def scan(self, store: Path) -> Iterator[Bundle]:
        threads: dict[str, list[Path]] = defaultdict(list)
        for folder in FOLDERS:
            for file in walk(store / folder):
                if file.name.startswith("rollout-") and file.name.endswith((".jsonl", ".jsonl.zst", ".json")):
                    threads[_id_in_name(file)].append(file)
                elif file.is_dir():
                    threads[str(file)].append(file)
        yield from (Bundle(store, files) for files in threads.values())
        yield Bundle(store, [store / TITLE_INDEX])

    def claim(self, path: Path) -> Bundle | None:
        if not ((path.name == TITLE_INDEX and "thread_name" in next(peek(path), {})) or _header(path)):
            return None
        return Bundle(
            next((folder.parent for folder in path.parents[:4] if folder.name in FOLDERS), path.parent), [path]
        )

    def resume(self, thread: Resumable) -> str:
        resume = ["codex", "resume", thread.session_id]
        if PurePosixPath(thread.path).parent.name == ARCHIVED:  # Codex refuses to resume such a session.
            return f"{thread.command('codex', 'unarchive', thread.session_id)} && {shlex.join(resume)}"
        return thread.command(*resume)

    def needed_sessions(self, first_record: dict[str, Any]) -> list[str]:
        """A paginated fork only points at its parent's file."""
        header = as_dict(first_record.get("payload"))
        base = as_dict(header.get("history_base"))
        return [as_str(header.get("forked_from_id")), as_str(base.get("thread_id"))] if base else []

    def restored_path(self, file: Returning) -> PurePosixPath | None:
        """An archived or compressed rollout goes back as a live one, unless Codex still has it as archived."""
        name = file.path.name.removesuffix(".zst")
        if file.store and any((file.store / ARCHIVED / held).exists() for held in (name, f"{name}.zst")):
            return PurePosixPath(ARCHIVED, name)
        if file.if_below("sessions"):
            return file.path.with_name(name)
        return PurePosixPath("sessions", *name.split("T")[0].split("-")[1:4], name) if ROLLOUT.fullmatch(name) else None

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        if bundle.files[0].name == TITLE_INDEX:
            yield Session(TITLE_INDEX, [LineFile(TITLE_INDEX, bundle.root, bundle.files[0])], shared=True)
            return
        done: set[str] = set()
        for file in sorted(bundle.files, key=lambda file: file.name):
            if str(file).removesuffix(".zst") in done:
                continue  # Codex is compressing it, and the plain file sorts first.
            done.add(str(file))
            # Named by what follows the thread id, so that a renamed copy is still the same part.
            name = FIRST_ROLLOUT + "".join(re.findall(r"_[^.]+", file.name)[:1] if ROLLOUT.fullmatch(file.name) else [])
            part: Part = LineFile(name, bundle.root, file)
            if file.suffix == ".json" and (document := _earliest_generation(file)):
                part = Document("document", bundle.root, file, document, "items")
                header = as_dict(document["session"])
            else:
                header = _header(file)
            yield Session(as_str(header.get("id")) or _id_in_name(file), [part])


def _id_in_name(file: Path) -> str:
    match = ROLLOUT.fullmatch(file.name)
    return match[1] if match else file.name.partition(".")[0]


def _header(file: Path) -> dict[str, Any]:
    for line in islice(peek(file), 3):
        if line.get("type") == "session_meta":
            return as_dict(line.get("payload"))
        if "type" not in line and line.keys() >= {"id", "timestamp", "instructions"}:
            return line
    if file.name.startswith("rollout-") and file.suffix == ".json":
        return as_dict(_earliest_generation(file).get("session"))
    return {}


def _earliest_generation(file: Path) -> dict[str, Any]:
    document = as_dict(loads(file.read_bytes()))
    return document if document.keys() >= {"session", "items"} else {}
