"""Every way to change memory. Each reads and appends under the journal's lock, so of two edits one is first.

Each returns the id of the memory. The operations that call them have checked the grant's role.
"""

import posixpath
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from conversations import access, index, journal, projects
from conversations.journal import citations
from conversations.lib import validation
from conversations.lib.errors import ConflictError, UsageError, blaming
from conversations.masking.restoring import restored
from conversations.models import Event, Memory, MemoryVersion, Thread
from conversations.models.memory import ACTIVE, KINDS, RELATIONS
from conversations.truth.writer import now
from retrieval.memory import cited_files, cited_symbols, entities, lookup, projector

MAX_TITLE = 200
MAX_BODY = 20_000
MAX_REASON = 1000
MAX_FILES = 20
MAX_SYMBOLS = 20
SHORT_CONFLICT_ID = 8  # characters that are shown
STATE_AFTER = {"deprecate": "deprecated", "invalidate": "invalid", "supersede": "superseded"}


def add(
    kind: str,
    title: str,
    body: str,
    project: str,
    *,
    branch: str = "",
    thread: Thread | None = None,
    event: Event | None = None,
    files: Sequence[str] = (),
    symbols: Sequence[str] = (),
) -> str:
    """The new memory cites `files` and `symbols`, and the files that the event named."""
    access.require_within(project)
    if kind not in KINDS:
        raise UsageError(f"kind must be one of: {', '.join(KINDS)}.")
    with blaming("project"):
        checked_project = validation.path("project", project)
    with blaming("branch"):
        checked_branch = validation.line("branch", branch, MAX_TITLE)
    memory_id = f"m{secrets.token_hex(5)}"
    fields = _checked_words(title, body) | {
        "record": memory_id,
        "kind": kind,
        "project": checked_project,
        "branch": checked_branch,
        "state": ACTIVE,
        "version": 1,
        "created_at": now(),
        "thread": thread.uid if thread else None,
        "citation": citations.cite(thread, event) if thread and event else None,
    }
    paths = _checked_paths(files, project)
    cited = _checked_symbols(symbols, project)
    if event:
        touched = event.touches.exclude(operation="search").values_list("path", flat=True)[:MAX_FILES]
        # Whoever cites a symbol does not want a warning whenever the rest of its file changes.
        endings = tuple(f"/{symbol.path}" for symbol in cited)
        paths += [path for path in touched if not path.endswith(endings)]
    fields["symbols"] = cited_symbols.for_journal(cited)
    fields["files"] = cited_files.for_journal(dict.fromkeys(paths))
    journal.append(projector.VERSION, fields | _signature("add"))
    return memory_id


def edit(name: str, if_version: int, title: str | None, body: str | None, *, merge: bool = False) -> str:
    """With `merge`, an edit from an old version stands too, unless the same field has been changed since."""
    if title is None and body is None:
        raise UsageError("Give a title or a body. Nothing was stored.")
    with _changing() as write:
        memory = lookup.memory(name)
        base = memory.versions.filter(number=if_version).last() if if_version != memory.version else memory
        changes = _edited_words(base or memory, title, body)
        is_merged = False
        if merge and base:
            changes = {
                field: text
                for field, text in changes.items()
                if text not in (getattr(base, field), getattr(memory, field))
            }
            if not changes:
                return memory.id
            is_merged = all(getattr(base, field) == getattr(memory, field) for field in changes)
        if if_version == memory.version or is_merged:
            if changes.get("body", memory.body) != memory.body:
                changes |= _cited_as_it_is(memory)
            return _write_version(write, memory, "edit", **changes)
        refused = {"record": memory.id, "base_version": if_version, "changes": changes}
        conflict = write(projector.CONFLICT, refused | _signature("edit"), None)
    # Raised after the block, which stores nothing if it fails.
    raise ConflictError(
        f"Conflict: {memory.id} is at version {memory.version}, not {if_version}, so it was not changed. "
        f"Your edit is kept in the conflict inbox as {conflict.id[:SHORT_CONFLICT_ID]}."
    )


def link(source: str, relation: str, target: str) -> str:
    if relation == "supersedes":
        access.require(access.MAINTAINER)  # It retires the target, which a writer may not do.
        return supersede(target, source)
    with _changing() as write:
        return _write_link(write, source, relation, target)


def cite_symbol(name: str, symbol: str) -> str:
    with _changing() as write:
        memory = lookup.memory(name)
        (added,) = _checked_symbols([symbol], memory.project)
        others = [cited for cited in cited_symbols.of(memory) if str(cited) != str(added)]
        _check_symbol_count(len(others) + 1)
        return _write_version(write, memory, "cite", symbols=cited_symbols.for_journal([*others, added]))


def unlink(source: str, relation: str, target: str) -> str:
    """A memory that loses its only successor is active again."""
    with _changing() as write:
        source_id = _write_link(write, source, relation, target, remove=True)
        superseded = lookup.memory(target)
        if relation == "supersedes" and superseded.state == STATE_AFTER["supersede"]:
            successors = lookup.links().filter(relation=relation, target=superseded)
            if not successors.exclude(source=source_id).exists():
                _write_version(write, superseded, "unlink", state=ACTIVE)
        return source_id


def retire(name: str, action: str, reason: str = "") -> str:
    with _changing() as write:
        return _write_version(write, lookup.memory(name), action, reason, state=STATE_AFTER[action])


def supersede(name: str, successor_name: str, reason: str = "") -> str:
    with _changing() as write:
        successor = lookup.memory(successor_name)
        if successor.state != ACTIVE:
            raise UsageError(f"{successor.id} is retired itself, so it cannot take another's place.")
        _write_link(write, successor.id, "supersedes", name)
        return _write_version(write, lookup.memory(name), "supersede", reason, state=STATE_AFTER["supersede"])


def promote(name: str, reason: str = "") -> str:
    with _changing() as write:
        memory = lookup.memory(name)
        if not memory.branch:
            raise UsageError(f"{memory.id} is on no branch: it holds for its whole project already.")
        return _write_version(write, memory, "promote", reason, branch="")


def confirm(name: str, reason: str = "") -> str:
    """The memory is still true, so it becomes active and as good as new."""
    with _changing() as write:
        memory = lookup.memory(name)
        for superseding in lookup.links().filter(relation="supersedes", target=memory):
            _write_link(write, superseding.source_id, "supersedes", memory.id, remove=True)
        return _write_version(write, memory, "confirm", reason, state=ACTIVE, **_cited_as_it_is(memory))


def resolve(name: str, *, accept: bool) -> str:
    with _changing() as write:
        conflict = lookup.conflict(name)
        settled = {"record": conflict.memory_id, "conflict": conflict.id}
        write(projector.RESOLUTION, settled | _signature("accept" if accept else "discard"), None)
        if accept:
            _write_version(write, conflict.memory, "accept", **conflict.changes)
        return conflict.memory_id


@contextmanager
def _changing() -> Iterator[journal.Write]:
    """In the block, the index holds all that was written before this writer's turn came."""
    with index.reading(), journal.writing() as write:
        yield write


def _write_link(
    write: journal.Write, source_name: str, relation: str, target_name: str, *, remove: bool = False
) -> str:
    if relation not in RELATIONS:
        raise UsageError(f"relation must be one of: {', '.join(RELATIONS)}.")
    source = lookup.memory(source_name)
    target = lookup.memory(target_name)
    if source == target:
        raise UsageError("A memory cannot be linked to itself.")
    exists = lookup.links().filter(source=source, relation=relation, target=target).exists()
    is_change = exists if remove else not exists
    if is_change:
        body = {"record": source.id, "relation": relation, "target": target.id, "removed": remove}
        write(projector.LINK, body | _signature("unlink" if remove else "link"), None)
    return source.id


def _write_version(write: journal.Write, memory: Memory, action: str, reason: str = "", **changes: Any) -> str:
    """Starts from the whole of the last entry, so that fields from a later release are kept."""
    last = journal.JournalEntry.of(memory.entry)
    body = last.body | changes | _signature(action)
    body["version"] = memory.version + 1
    with blaming("reason"):
        body["reason"] = validation.text("reason", reason, MAX_REASON)
    write(projector.VERSION, body, last.id)
    return memory.id


def _cited_as_it_is(memory: Memory) -> dict[str, Any]:
    return {
        "files": cited_files.for_journal(file["path"] for file in memory.files),
        "symbols": cited_symbols.for_journal(cited_symbols.as_they_are(memory)),
    }


def _signature(action: str) -> dict[str, Any]:
    return {"action": action, "by": access.current().name}


def _checked_words(title: str | None, body: str | None) -> dict[str, Any]:
    words = {}
    if title is not None:
        with blaming("title"):
            words["title"] = validation.line("title", title, MAX_TITLE, required=True)
    if body is not None:
        with blaming("body"):
            words["body"] = validation.text("body", body, MAX_BODY)
    return words


def _edited_words(read: Memory | MemoryVersion, title: str | None, body: str | None) -> dict[str, Any]:
    """The editor read masked text, whose masks must not take the place of the secrets."""
    if title is not None:
        with blaming("title"):
            title = restored(title, read.title)
    if body is not None:
        with blaming("body"):
            body = restored(body, read.body)
    return _checked_words(title, body)


@blaming("symbols")
def _checked_symbols(names: Sequence[str], project: str) -> list[cited_symbols.CitedSymbol]:
    """Each is given by its name, or by the id that `memory symbols` gave it."""
    _check_symbol_count(len(names))
    written = [entities.by_id(name).full_name if entities.is_id(name) else name for name in names]
    return [cited_symbols.cite(name, project) for name in written]


def _check_symbol_count(count: int) -> None:
    if count > MAX_SYMBOLS:
        raise UsageError(f"A memory may cite {MAX_SYMBOLS} symbols. Nothing was stored.")


def _checked_paths(files: Sequence[str], project: str) -> list[str]:
    """A relative path is taken from the project."""
    if len(files) > MAX_FILES:
        raise UsageError(f"A memory may cite {MAX_FILES} files. Nothing was stored.")
    paths = []
    for file in files:
        name = validation.path("A file's path", file)
        path = projects.absolute(name if name.startswith("~") else posixpath.join(project, name))
        access.require_within(path)
        paths.append(path)
    return paths
