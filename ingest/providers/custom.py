"""A JSONL log that the user has described with `sources add`."""

import io
import shlex
import string
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from zlib import crc32

from conversations.provider import (
    Bundle,
    Facts,
    Item,
    Kind,
    LineFile,
    Machine,
    Parser,
    Provider,
    Record,
    Resumable,
    Session,
    SourceError,
    Title,
    Unknown,
    as_str,
    block_events,
    fingerprint,
    loads,
    moment,
)
from ingest.providers import utf8

# Where each field is looked for when the definition does not say.
USUAL_KEYS = {
    "session": ["sessionId", "session_id"],
    "message": ["uuid", "message_id"],
    "role": ["role", "message.role"],
    "text": ["text", "content", "message.content"],
    "time": ["timestamp", "time", "created_at"],
    "directory": ["cwd"],
    "title": ["title"],
}
ROLES: dict[str, Kind] = {
    **dict.fromkeys(["user", "human", "me"], "user"),
    **dict.fromkeys(["assistant", "ai", "model", "agent", "bot"], "assistant"),
    **dict.fromkeys(["thinking", "reasoning"], "thinking"),
    **dict.fromkeys(["tool", "tool_result", "function"], "tool_result"),
    **dict.fromkeys(["system", "developer"], "system"),
    "tool_call": "tool",
    "summary": "summary",
}


def lookup(definition: dict[str, Any], field: str, record: object) -> Any:
    for key in [definition[field]] if definition.get(field) else USUAL_KEYS[field]:
        value = record
        for step in key.split("."):
            if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            else:
                value = value.get(step) if isinstance(value, dict) else None
        if value is not None:
            return value
    return None


def resume_command(template: str, session_id: str, directory: str, path: str) -> str:
    """Raises ValueError for a placeholder that is unknown, or in quotes, where quoting would not protect it."""
    values = {"session_id": session_id, "session": session_id, "cwd": directory, "directory": directory, "path": path}
    command = skeleton = ""
    for literal, name, _, _ in string.Formatter().parse(template):
        command = command + literal
        skeleton = skeleton + literal
        if name is not None:
            if name not in values:
                raise ValueError(f"{{{name}}} is not one of {{session_id}}, {{cwd}} and {{path}}")
            try:
                shlex.split(skeleton)
            except ValueError:
                raise ValueError(f"{{{name}}} is quoted for you, so it must not be in quotes") from None
            command += shlex.quote(values[name])
    return command


class CustomParser(Parser):
    resumable = True
    definition: dict[str, Any]

    def feed(self, record: Record) -> Iterator[Item]:
        role, text, message, time, directory, title = (
            lookup(self.definition, field, record.data)
            for field in ("role", "text", "message", "time", "directory", "title")
        )
        at = moment(float(time) if as_str(time).replace(".", "", 1).isdecimal() else time)
        yield Facts(project=as_str(directory), at=at)
        if utf8.decoded(record.raw) is None:
            title = ""
            text = utf8.readable(record.raw)
        yield Title(as_str(title))
        if text is None:
            if not (title or directory):
                yield Unknown(as_str(role or record.data.get("type")) or "(no text)")
            return
        kind = ROLES.get(as_str(role).lower())
        for event in block_events(text, kind or "assistant"):
            event.at = at
            event.cwd = as_str(directory)
            event.label = "" if kind else as_str(role)
            event.id = None if message is None else f"{self.session_id}/{message}"
            yield event


class Custom(Provider):
    def __init__(self, definition: dict[str, Any]) -> None:
        self.name = definition["name"]
        self.definition = definition
        self.version = 1 + fingerprint(repr([definition.get(field) for field in (*USUAL_KEYS, "resume")])) % 2**31
        self.parser = type("Parser", (CustomParser,), {"definition": definition})
        pattern = Path(definition["path"])
        self.root = next(folder for folder in pattern.parents if not set("*?[") & set(str(folder)))
        self.pattern = str(pattern.relative_to(self.root))

    def stores(self, machine: Machine) -> list[Path]:
        return [self.root] if machine.is_live else []

    def scan(self, store: Path) -> list[Bundle]:
        return [Bundle(store, [file]) for file in sorted(store.glob(self.pattern)) if file.is_file()]

    def claim(self, path: Path) -> Bundle | None:
        return next((bundle for bundle in self.scan(self.root) if path == bundle.files[0].resolve()), None)

    def resume(self, thread: Resumable) -> str:
        return resume_command(self.definition.get("resume") or "", thread.session_id, thread.project, thread.path)

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        (path,) = bundle.files
        yield from self._sessions_in(bundle, path)
        _require_utf8(path)  # Afterwards, so that its bytes are archived all the same.

    def _sessions_in(self, bundle: Bundle, path: Path) -> Iterator[Session]:
        name = path.relative_to(bundle.root).as_posix()
        spans, checksums = self._split(path)
        if len(spans) < 2:
            yield Session(
                next(iter(spans), "") or name.removesuffix(path.suffix), [LineFile(path.name, bundle.root, path)]
            )
            return
        for session, lines in spans.items():
            part = LineFile(path.name, bundle.root, path, opener=partial(_gather, path, lines))
            yield Session(session, [part], stamp=str(checksums[session]))

    def _split(self, path: Path) -> tuple[dict[str, list[tuple[int, int]]], dict[str, int]]:
        """Where each session's lines are. A line that names none belongs with the one before, or else after."""
        spans: dict[str, list[tuple[int, int]]] = {}
        checksums: dict[str, int] = defaultdict(int)
        session = ""
        offset = 0
        with path.open("rb") as file:
            for line in file:
                record = loads(line)
                if record is None and not line.endswith(b"\n"):
                    break  # Whose it is will be known when it is finished.
                named = lookup(self.definition, "session", record)
                session = session if named in (None, "") else str(named)
                spans.setdefault(session, spans.pop("", [])).append((offset, len(line)))
                checksums[session] = crc32(line, checksums[session])
                offset += len(line)
        return spans, checksums


def _require_utf8(path: Path) -> None:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            # An unfinished line may stop in the middle of a character.
            if line.endswith(b"\n") and (utf8.encoding_of(line) == "utf-16" or utf8.decoded(line) is None):
                raise SourceError(
                    f"line {number} is not UTF-8. Its bytes are archived, but such lines cannot be read or found. "
                    "Save the file as UTF-8"
                )


def _gather(path: Path, spans: list[tuple[int, int]]) -> BinaryIO:
    lines = io.BytesIO()
    with path.open("rb") as file:
        for offset, length in spans:
            file.seek(offset)
            lines.write(file.read(length))
    lines.seek(0)
    return lines
