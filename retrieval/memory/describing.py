"""Makes answers from memory's rows, and masks them. Text and pages are made from these answers too."""

from typing import Any

from conversations import journal
from conversations.journal import citations, tombstones
from conversations.masking import masked
from conversations.models import Memory, MemoryConflict, MemoryLink, MemoryVersion, Thread
from retrieval import threads
from retrieval.memory import cited_files, cited_symbols, lookup
from retrieval.memory.answers import (
    AuditTrail,
    CitedThread,
    ConflictDetails,
    LinkDetails,
    MemoryBrief,
    MemoryDetails,
    RecalledMemory,
    VersionDetails,
)
from retrieval.memory.changes import SHORT_CONFLICT_ID
from retrieval.memory.projector import ENTRY_KINDS
from retrieval.memory.recall import ScoredMemory

SHORT_QUOTE = 400
LONG_QUOTE = 4000


def brief(memory: Memory, quote_width: int = SHORT_QUOTE) -> MemoryBrief:
    files = cited_files.visible(memory)
    changed_files = [file for file in files if cited_files.has_changed(file, memory)]
    symbols = cited_symbols.of(memory)
    changed_symbols = [symbol for symbol in symbols if cited_symbols.has_changed(symbol, memory)]
    return MemoryBrief(
        id=memory.id,
        version=memory.version,
        kind=masked(memory.kind),
        title=masked(memory.title),
        body=masked(memory.body),
        project=masked(memory.project),
        branch=masked(memory.branch) or None,
        state=masked(lookup.state_of(memory)),
        created_at=masked(memory.created_at),
        updated_at=memory.updated_at,
        by=masked(memory.author),
        evidence=_cited_thread(memory, quote_width),
        files=[masked(file.path) for file in files],
        stale=bool(changed_files or changed_symbols),
        changed_files=[masked(file.path) for file in changed_files],
        symbols=[masked(str(symbol)) for symbol in symbols],
        changed_symbols=[masked(str(symbol)) for symbol in changed_symbols],
    )


def recalled(scored: ScoredMemory) -> RecalledMemory:
    return RecalledMemory(**vars(brief(scored.memory)), score=round(scored.score, 4), why=scored.why)


def details(memory: Memory) -> MemoryDetails:
    links = lookup.links_of(memory.id).select_related("source", "target")
    return MemoryDetails(
        **vars(brief(memory, LONG_QUOTE)),
        links=[_link(link, memory) for link in links],
        history=[_version(version) for version in memory.versions.all()],
        conflicts=[conflict(edit) for edit in memory.conflicts.all()],
    )


def conflict(edit: MemoryConflict) -> ConflictDetails:
    memory = edit.memory
    return ConflictDetails(
        id=edit.id[:SHORT_CONFLICT_ID],
        memory_id=memory.id,
        title=masked(memory.title),
        at=edit.at,
        by=masked(edit.author),
        base_version=edit.base_version,
        current_version=memory.version,
        changes={name: masked(str(offered)) for name, offered in edit.changes.items()},
        current={name: masked(getattr(memory, name)) for name in edit.changes},
    )


def audit_trail() -> AuditTrail:
    """Lists every entry of the journal that is about memory, oldest first."""
    lines = [
        {"id": entry.id, "at": entry.at, "kind": entry.kind, "replaces": entry.replaces, "body": entry.body}
        for entry in tombstones.visible(journal.own_entries())
        if entry.kind in ENTRY_KINDS
    ]
    return AuditTrail(_masked_json(lines))


def _cited_thread(memory: Memory, quote_width: int) -> CitedThread | None:
    thread = Thread.objects.filter(uid=memory.thread_uid).first() if memory.thread_uid else None
    if not thread:
        return None
    url = f"{threads.viewer()}/archive/{thread.uid}"
    cited = CitedThread(thread.uid, threads.title(thread), event=None, quote=None, url=url)
    if memory.citation and (event := citations.event_of(thread, memory.citation)):
        cited.event = event.number
        cited.url += f"#e{event.number}"
        cited.quote = masked(event.text, 0, quote_width).strip()
        if len(event.text) > quote_width:
            cited.quote += "…"
    return cited


def _link(link: MemoryLink, memory: Memory) -> LinkDetails:
    other = link.target if link.source_id == memory.id else link.source
    return LinkDetails(link.source_id, masked(link.relation), link.target_id, masked(other.title))


def _version(version: MemoryVersion) -> VersionDetails:
    return VersionDetails(
        version=version.number,
        at=version.at,
        title=masked(version.title),
        body=masked(version.body),
        by=masked(version.author),
        action=masked(version.action),
        reason=masked(version.reason),
    )


def _masked_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _masked_json(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked_json(item) for item in value]
    return masked(value) if isinstance(value, str) else value
