"""Gives what thread-archive holds the session ids and part names that each harness's own provider would."""

import gzip
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast

from conversations.provider import LineFile, Part, Session, WholeFile, as_dict, as_str, loads

MIRROR = "source-mirror"
SOURCES = {"claude": "claude-ai"} | {
    name: name
    for name in (
        "claude-code",
        "codex",
        "cursor",
        "opencode",
        "gemini-cli",
        "grok",
        "pi",
        "omp",
        "amp",
        "droid",
        "copilot",
        "cline",
        "aider",
        "chatgpt",
        "claude-ai",
        "xai",
    )
}
ROLLOUT = re.compile(r"rollout-\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?-([^_.]+)(_[^.]+)?")


def session_of(thread: dict[str, Any], parts: Sequence[Part], *, has_only_summaries: bool) -> Session:
    metadata = as_dict(thread.get("source_metadata"))
    session_id = as_str(thread.get("source_id"))
    source = SOURCES.get(as_str(thread.get("source")))
    if not source or not session_id or session_id.endswith(":import-error"):
        return Session(str(thread.get("id")), parts, snapshot=True)
    parent = as_str(metadata.get("parent_session_id")) or None
    if source == "claude-code":
        return _claude_code(session_id.rpartition(":")[2], parts, parent, has_only_summaries=has_only_summaries)
    if source == "codex" and (rollout := ROLLOUT.match(session_id)):
        session_id = rollout[1]
    if source == "grok" and metadata.get("surface") == "web":
        source = "xai"
    return Session(session_id, parts, parent=parent, source=source, snapshot=True)


def _claude_code(name: str, parts: Sequence[Part], parent: str | None, *, has_only_summaries: bool) -> Session:
    parent = parent if name.startswith("agent-") else None
    shared = has_only_summaries and not parent
    return Session(name, parts, parent=parent, scoped=bool(parent), shared=shared, source="claude-code", snapshot=True)


def is_mirrored_original(mirror: Path, file: Path) -> bool:
    if mirror.name != MIRROR or not file.name.endswith(".jsonl.gz"):
        return False
    harness = file.relative_to(mirror).parts[0]
    if harness == "claude-code":
        return file.name.startswith("agent-") or "subagents" not in file.parts
    return harness == "codex" and bool(ROLLOUT.match(file.name))


def mirrored_session(mirror: Path, file: Path) -> Session:
    # Parts go by the path without `.gz`, below the harness's own root, so that they export as the harness wrote them.
    original = file.with_suffix("")
    opener = partial(_unzipped, file)
    inside = [folder for folder in file.parents if mirror in folder.parents]
    root = next((up.parent for up in inside if up.name in ("projects", "sessions", "archived_sessions")), file.parent)
    if inside[-1].name == "codex" and (rollout := ROLLOUT.match(file.name)):
        part = LineFile(f"rollout{rollout[2] or ''}", root, original, opener=opener)
        return Session(rollout[1], [part], source="codex", snapshot=True)
    parts: list[Part] = [LineFile("transcript", root, original, opener=opener)]
    if (meta := original.with_suffix(".meta.json.gz")).is_file() and not meta.is_symlink():
        parts.append(WholeFile("meta", root, meta.with_suffix(""), opener=partial(_unzipped, meta)))
    parent = next((folder.parent.name for folder in inside if folder.name == "subagents"), None)
    parent = parent or next(filter(None, (as_str(line.get("sessionId")) for line in _lines(file))), None)
    has_only_summaries = all(line.get("type") == "summary" for line in _lines(file))
    return _claude_code(original.stem, parts, parent, has_only_summaries=has_only_summaries)


def _unzipped(file: Path) -> BinaryIO:
    return cast("BinaryIO", gzip.open(file))


def _lines(file: Path) -> Iterator[dict[str, Any]]:
    with _unzipped(file) as lines:
        yield from filter(None, (as_dict(loads(line)) for line in lines))
