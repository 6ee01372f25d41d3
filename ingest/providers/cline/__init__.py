"""Cline: where its editor extension and its CLI keep conversations, and whose each file is."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from conversations.provider import (
    Bundle,
    Document,
    Machine,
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
)
from ingest.providers.cline.parser import API_HISTORY, LISTING, MANIFEST, MESSAGES, UI_MESSAGES, ClineParser

EXTENSION = "globalStorage/saoudrizwan.claude-dev"
TASK_FILES = ("ui_messages.json", "api_conversation_history.json")
TASK_HISTORY = "state/taskHistory.json"
LISTED_FIELDS = ("task", "cwdOnTaskInitialization", "modelId")
MESSAGES_SUFFIX = ".messages.json"
# How each kind of file begins, so that other people's JSON need not be parsed.
UI_START = re.compile(rb'\[\s*\{(?=.*"ts"\s*:)(?=.*"type"\s*:\s*"(?:say|ask)")', re.DOTALL)
API_START = re.compile(rb'\[\s*\{(?=.*"role"\s*:\s*"user").*"<task>', re.DOTALL)
CLI_START = re.compile(rb'\{(?=.*"sessionId"\s*:)(?=.*"messages"\s*:\s*\[).*"<user_input\b', re.DOTALL)


class Cline(Provider):
    name = "cline"
    version = 2
    parser = ClineParser
    expected = (*(f"tasks/*/{name}" for name in TASK_FILES), f"*/*{MESSAGES_SUFFIX}")

    def stores(self, machine: Machine) -> list[Path]:
        def overridden(variable: str, default: Path) -> Path:
            return machine.folder(variable, "") if machine.env.get(variable) else default

        data = overridden("CLINE_DATA_DIR", machine.folder("CLINE_DIR", ".cline") / "data")
        extensions = [folder / EXTENSION for folder in machine.editor_folders()]
        return [*extensions, data, overridden("CLINE_SESSION_DATA_DIR", data / "sessions")]

    def scan(self, store: Path) -> Iterator[Bundle]:
        tasks: dict[Path, list[Path]] = defaultdict(list)
        for pattern in self.expected:
            for file in sorted(store.glob(pattern)):
                if file.is_symlink():
                    continue
                if file.name in TASK_FILES:
                    tasks[file.parent].append(file)
                else:
                    yield Bundle(store, [file, _manifest_of(file)])
        yield from (Bundle(store, files) for files in tasks.values())
        yield Bundle(store, [store / TASK_HISTORY])

    def claim(self, path: Path) -> Bundle | None:
        try:
            with path.open("rb") as file:
                start = file.read(4096).lstrip(b"\xef\xbb\xbf \t\r\n")
        except OSError:
            return None
        if UI_START.match(start) or API_START.match(start):
            return Bundle(path.parent, [path])
        if CLI_START.match(start) or (path.name.endswith(MESSAGES_SUFFIX) and b'"sessionId"' in start):
            return Bundle(path.parent, [path, _manifest_of(path)] if path.name.endswith(MESSAGES_SUFFIX) else [path])
        return None

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        if bundle.files[0] == bundle.root / TASK_HISTORY:
            yield from _listings(bundle.root, bundle.files[0])
            return
        values = {file: loads(file.read_bytes()) for file in bundle.files}
        if isinstance(values[bundle.files[0]], dict):
            yield _cli_session(bundle, values)
        elif task := {file: value for file, value in values.items() if isinstance(value, list) and value}:
            yield _task_session(bundle.root, task)
        # Reported last, so that one damaged file does not cost the other.
        if damaged := [file.name for file, value in values.items() if not isinstance(value, dict | list)]:
            raise SourceError(f"{damaged[0]} is not complete JSON. If Cline is writing it, the next ingest reads it")

    def resume(self, thread: Resumable) -> str | None:
        # No command opens a task of the extension's.
        return thread.command("cline", "--id", thread.session_id) if MESSAGES in thread.parts else None

    def restored_path(self, file: Returning) -> PurePosixPath | None:
        return file.path if len(file.path.parts) == 2 and not file.if_below("state") else None

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("ts"))


def _manifest_of(messages: Path) -> Path:
    return messages.with_name(messages.name.removesuffix(MESSAGES_SUFFIX) + ".json")


def _task_session(root: Path, values: dict[Path, list[Any]]) -> Session:
    documents = [
        Document(API_HISTORY, root, file, entries)
        if "role" in as_dict(entries[0])
        else Document(UI_MESSAGES, root, file, entries, key="ts")
        for file, entries in values.items()
    ]
    file, entries = next(iter(values.items()))
    # The id is not in the files. Outside its folder, the best guess is the start time, which is what Cline uses.
    is_in_place = file.parent.parent.name == "tasks" or file.parent.name.isdigit()
    started = None if is_in_place else as_dict(entries[0]).get("ts")
    return Session(str(started or file.parent.name), documents)


def _cli_session(bundle: Bundle, values: dict[Path, Any]) -> Session:
    file, *others = bundle.files
    if not isinstance(values[file].get("messages"), list):
        raise SourceError("it has no list of `messages`, which a session of Cline's CLI is known to have")
    documents = [Document(MESSAGES, bundle.root, file, values[file], "messages", "id")]
    documents += [
        Document(MANIFEST, bundle.root, other, values[other]) for other in others if isinstance(values[other], dict)
    ]
    name = file.name.removesuffix(MESSAGES_SUFFIX)
    folder = file.parent.name
    if name != folder and file.with_name(folder + MESSAGES_SUFFIX).exists():
        return Session(name, documents, parent=folder, scoped=True)
    return Session(as_str(values[file].get("sessionId")) or name, documents)


def _listings(root: Path, file: Path) -> Iterator[Session]:
    """Each task's own entry in the list of tasks, without the totals that change with every reply."""
    for entry in dicts(loads(file.read_bytes())):
        task = as_str(entry.get("id"))
        fields = {name: entry[name] for name in LISTED_FIELDS if name in entry}
        if task:
            yield Session(task, [Rows(LISTING, root, file, partial(dict.items, fields))], stamp=repr(fields))
