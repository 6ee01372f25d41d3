"""The plans and task lists that agents keep in files beside their transcripts."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from conversations import journal
from conversations.journal.tombstones import TOMBSTONE
from conversations.masking import unmasked_head
from conversations.models import CHANGES, Stamp, Thread, Touch
from conversations.provider import Machine, SourceError, as_str, dicts, fingerprint, loads
from ingest.collectors.recording import Finding
from ingest.providers import utf8
from ingest.sources.policy import Policy

MAX_BYTES = 200_000
MAX_FILES = 500
SESSION_ID_CHARACTERS = 36


def plans(machine: Machine, policy: Policy) -> Iterator[Finding]:
    claude = machine.folder("CLAUDE_CONFIG_DIR", ".claude")
    patterns = {claude / "plans": "*.md", claude / "todos": "*.json", claude / "tasks": "*/*.json"}
    patterns[machine.home / ".cursor/plans"] = "*.md"
    if not any(folder.is_dir() for folder in patterns):
        raise SourceError("it has no folder of Claude Code's or Cursor's plans or tasks")
    files = [file for folder, pattern in patterns.items() for file in folder.glob(pattern) if not file.is_symlink()]
    statuses = {file: file.stat() for file in files}
    now = datetime.now(UTC)
    suspects = _from_before_forgetting(statuses, now)
    for file in sorted(files, key=lambda file: abs(now.timestamp() - statuses[file].st_mtime))[:MAX_FILES]:
        status = statuses[file]
        if status.st_size <= MAX_BYTES and file.is_file() and (text := _text(file)):
            title = unmasked_head(text.partition("\n")[0].lstrip("# "), 200)
            at = datetime.fromtimestamp(status.st_mtime, UTC)
            finding = Finding(f"{file} {status.st_mtime_ns}", "", at, title, f"{file}\n{text}")
            if owner := _owner(file):
                yield replace(finding, project=owner.project, owner=owner.uid)
            elif file not in suspects and not policy.excluded:
                yield finding  # Otherwise its thread may be unknown because it was forgotten, or is kept out.


def _from_before_forgetting(statuses: dict[Path, os.stat_result], now: datetime) -> set[Path]:
    """Returns the files that may have been as they are when a thread was last forgotten."""
    tombstones = journal.current(TOMBSTONE)
    if not tombstones:
        return set()
    last = tombstones[-1]
    times = {file: status.st_mtime for file, status in statuses.items()}
    forgotten_at = last.dated(now).timestamp()
    key = fingerprint(f"plans before {last.id}")
    if datetime.fromisoformat(last.position.horizon) > now:
        # One clock or the other is wrong, so the forgetting is dated by the files that were there when it was noticed.
        newest = {"value": int(max(times.values(), default=0)) + 1}
        Stamp.objects.get_or_create(key=key, defaults=newest)
    if noticed := Stamp.objects.filter(key=key).first():
        forgotten_at = noticed.value
    return {file for file, time in times.items() if time <= forgotten_at or time > now.timestamp()}


def _text(file: Path) -> str:
    if file.suffix == ".md":
        return utf8.readable(file.read_bytes()).strip()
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
