"""The plans and task lists that agents keep in files beside their transcripts."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from conversations import journal
from conversations.forgotten import TOMBSTONE
from conversations.models import CHANGES, Thread, Touch
from conversations.provider import Machine, SourceError, as_str, dicts, loads
from conversations.truth.writer import timestamp
from ingest.collectors.recording import Finding
from ingest.sources.policy import Policy

MAX_BYTES, MAX_FILES = 200_000, 500
SESSION_ID_CHARACTERS = 36


def plans(machine: Machine, policy: Policy) -> Iterator[Finding]:
    claude = machine.folder("CLAUDE_CONFIG_DIR", ".claude")
    patterns = {claude / "plans": "*.md", claude / "todos": "*.json", claude / "tasks": "*/*.json"}
    patterns[machine.home / ".cursor/plans"] = "*.md"
    if not any(folder.is_dir() for folder in patterns):
        raise SourceError("it has no folder of Claude Code's or Cursor's plans or tasks")
    last_forgetting = max((entry.at for entry in journal.current(TOMBSTONE)), default="")
    files = [file for folder, pattern in patterns.items() for file in folder.glob(pattern) if not file.is_symlink()]
    for status, file in sorted(((file.stat(), file) for file in files), key=lambda pair: pair[0].st_mtime)[-MAX_FILES:]:
        if status.st_size <= MAX_BYTES and file.is_file() and (text := _text(file)):
            title, at = text.partition("\n")[0].lstrip("# ")[:200], datetime.fromtimestamp(status.st_mtime, UTC)
            finding = Finding(f"{file} {status.st_mtime_ns}", "", at, title, f"{file}\n{text}")
            if owner := _owner(file):
                yield replace(finding, project=owner.project, owner=owner.uid)
            elif timestamp(at) > last_forgetting and not policy.excluded:
                yield finding  # Otherwise its thread may be unknown because it was forgotten, or is kept out.


def _text(file: Path) -> str:
    if file.suffix == ".md":
        return file.read_bytes().decode("utf-8-sig", "replace").strip()
    value = loads(file.read_bytes())
    tasks = dicts(value if isinstance(value, list) else [value])
    return "\n".join(
        f"{as_str(task.get('content') or task.get('subject'))} ({as_str(task.get('status'))})" for task in tasks
    )


def _owner(file: Path) -> Thread | None:
    """The thread whose session names the file, or else the last that wrote it."""
    named = Thread.objects.filter(session_id__in=[file.name[:SESSION_ID_CHARACTERS], file.parent.name])
    writes = Touch.objects.filter(name=file.name, path=str(file), operation__in=CHANGES)
    writers = Thread.objects.filter(pk__in=writes.values("event__thread"))
    return named.order_by("uid").first() or writers.order_by("-updated_at", "uid").first()
