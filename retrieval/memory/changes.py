"""Every way to change memory. Each reads and appends under the journal's lock, so of two edits one is first."""

import posixpath
import secrets
from collections.abc import Sequence
from typing import Any

from conversations import access, journal, projects
from conversations.journal import citations
from conversations.lib import validation
from conversations.lib.errors import ConflictError, NotFoundError, UsageError
from conversations.models import Event, Thread
from conversations.truth.writer import now
from retrieval.memory import evidence, records
from retrieval.memory.records import ACTIVE, Conflict, Link, Record

MAX_TITLE, MAX_BODY, MAX_FILES = 200, 20_000, 20
RETIREMENTS = {"deprecate": "deprecated", "invalidate": "invalid", "supersede": "superseded"}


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
) -> Record:
    """It cites `files`, and those that the event named."""
    access.require(access.WRITER)
    access.require_within(project)
    if kind not in records.KINDS:
        raise UsageError(f"kind must be one of: {', '.join(records.KINDS)}.")
    fields = _wording(title, body) | {
        "record": f"m{secrets.token_hex(5)}",
        "kind": kind,
        "project": validation.path("project", project),
        "branch": validation.line("branch", branch, MAX_TITLE),
        "state": ACTIVE,
        "version": 1,
        "created_at": now(),
        "thread": thread.uid if thread else None,
        "citation": citations.cite(thread, event) if thread and event else None,
    }
    named = event.touches.exclude(operation="search").values_list("path", flat=True)[:MAX_FILES] if event else ()
    fields["files"] = evidence.stamped(dict.fromkeys([*_paths(files, project), *named]))
    return Record.of(journal.append(records.VERSION, fields | _signed("add")))


def edit(name: str, if_version: int, title: str | None, body: str | None) -> Record:
    access.require(access.WRITER)
    if not (changes := _wording(title, body)):
        raise UsageError("Give a title or a body. Nothing was stored.")
    with journal.writing() as write:
        record = records.current().get(name)
        if if_version == record.version:
            is_rewritten = changes.get("body", record.body) != record.body
            return _revise(write, record, "edit", **changes, **(_restamped(record) if is_rewritten else {}))
        lost = {"record": record.id, "base_version": if_version, "changes": changes}
        conflict = write(records.CONFLICT, lost | _signed("edit"), None)
    raise ConflictError(
        f"Conflict: {record.id} is at version {record.version}, not {if_version}, so it was not changed. "
        f"Your edit is kept in the conflict inbox as {conflict.id[:8]}."
    )


def link(source: str, relation: str, target: str, *, remove: bool = False) -> Record:
    access.require(access.MAINTAINER if remove else access.WRITER)
    if relation not in records.RELATIONS:
        raise UsageError(f"relation must be one of: {', '.join(records.RELATIONS)}.")
    if relation == "supersedes" and not remove:
        return supersede(target, source)
    with journal.writing() as write:
        return _link(write, source, relation, target, remove=remove)


def retire(name: str, action: str, reason: str = "") -> Record:
    access.require(access.MAINTAINER)
    with journal.writing() as write:
        return _revise(write, records.current().get(name), action, reason, state=RETIREMENTS[action])


def supersede(name: str, successor: str, reason: str = "") -> Record:
    access.require(access.MAINTAINER)
    memory = records.current()
    if memory.get(successor).state != ACTIVE:
        raise UsageError(f"{memory.get(successor).id} is retired itself, so it cannot take another's place.")
    with journal.writing() as write:
        _link(write, successor, "supersedes", name)
        return _revise(write, records.current().get(name), "supersede", reason, state=RETIREMENTS["supersede"])


def promote(name: str, reason: str = "") -> Record:
    access.require(access.MAINTAINER)
    with journal.writing() as write:
        if not (record := records.current().get(name)).branch:
            raise UsageError(f"{record.id} is on no branch: it holds for its whole project already.")
        return _revise(write, record, "promote", reason, branch="")


def confirm(name: str, reason: str = "") -> Record:
    """It is still true: active, and as good as new."""
    access.require(access.MAINTAINER)
    with journal.writing() as write:
        record = (memory := records.current()).get(name)
        for own in memory.links_of(record):
            if (own.relation, own.target) == ("supersedes", record.id):
                _link(write, own.source, own.relation, own.target, remove=True)
        return _revise(write, record, "confirm", reason, state=ACTIVE, **_restamped(record))


def resolve(name: str, *, accept: bool) -> Record:
    access.require(access.MAINTAINER)
    with journal.writing() as write:
        memory = records.current()
        conflict = _conflict(memory.conflicts, name)
        record = memory.get(conflict.record)
        outcome = {"record": record.id, "conflict": conflict.entry.id} | _signed("accept" if accept else "discard")
        write(records.RESOLUTION, outcome, None)
        changes = {field: value for field, value in conflict.changes.items() if field in records.EDITABLE}
        return _revise(write, record, "accept", **changes) if accept else record


def _conflict(conflicts: list[Conflict], name: str) -> Conflict:
    fitting = [conflict for conflict in conflicts if len(name) >= 4 and conflict.entry.id.startswith(name)]
    if len(fitting) != 1:
        raise NotFoundError("No open conflict has that id. `threadark memory conflicts` lists them.")
    return fitting[0]


def _link(write: journal.Write, source: str, relation: str, target: str, *, remove: bool = False) -> Record:
    memory = records.current()
    wanted = Link(memory.get(source).id, relation, memory.get(target).id)
    if wanted.source == wanted.target:
        raise UsageError("A memory cannot be linked to itself.")
    if (wanted in memory.links) == remove:
        body = {"record": wanted.source, "relation": relation, "target": wanted.target, "removed": remove}
        write(records.LINK, body | _signed("unlink" if remove else "link"), None)
    return memory.get(source)


def _revise(write: journal.Write, record: Record, action: str, reason: str = "", **changes: Any) -> Record:
    body = record.entry.body | changes | _signed(action) | {"version": record.version + 1}
    return Record.of(
        write(records.VERSION, body | {"reason": validation.text("reason", reason, 1000)}, record.entry.id)
    )


def _restamped(record: Record) -> dict[str, Any]:
    return {"files": evidence.stamped(str(file.get("path")) for file in record.files)}


def _signed(action: str) -> dict[str, Any]:
    return {"action": action, "by": access.current().name}


def _wording(title: str | None, body: str | None) -> dict[str, Any]:
    fields = {} if title is None else {"title": validation.line("title", title, MAX_TITLE, required=True)}
    return fields | ({} if body is None else {"body": validation.text("body", body, MAX_BODY)})


def _paths(files: Sequence[str], project: str) -> list[str]:
    """A relative one is taken from the project."""
    if len(files) > MAX_FILES:
        raise UsageError(f"A memory may cite {MAX_FILES} files. Nothing was stored.")
    names = (validation.path("A file's path", file) for file in files)
    paths = [projects.absolute(name if name.startswith("~") else posixpath.join(project, name)) for name in names]
    for path in paths:
        access.require_within(path)
    return paths
