"""Memory as JSON, masked. Text and pages are made from these documents too."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from conversations import index, journal
from conversations.journal.tombstones import visible
from conversations.lib import home
from conversations.masking import masked, masked_line
from retrieval import threads
from retrieval.memory import evidence, recall, records
from retrieval.memory.records import Conflict, Memory, Record
from retrieval.memory.request import CoreRequest, RecallRequest

Document = dict[str, Any]
QUOTE_WIDTH, WHOLE_QUOTE = 400, 4000
CORE_ORDER = ("rule", "decision", "incident", "entity", "observation")
CORE_BODY = 300


@dataclass
class View:
    memory: Memory
    has_index: bool

    def brief(self, record: Record, quoted: int = QUOTE_WIDTH) -> Document:
        found = evidence.of(record, has_index=self.has_index)
        cited = None
        if found.thread:
            number = found.event.number if found.event else None
            cited = {
                "thread_id": found.thread.uid,
                "title": threads.title(found.thread),
                "event": number,
                "quote": _opening(found.event.text, quoted) if found.event else None,
                "url": f"{threads.viewer()}/archive/{found.thread.uid}" + (f"#e{number}" if number else ""),
            }
        return {
            "id": record.id,
            "version": record.version,
            "kind": masked(record.kind),
            "title": masked(record.title),
            "body": masked(record.body),
            "project": masked(record.project),
            "branch": masked(record.branch) or None,
            "state": masked(self.memory.state_of(record)),
            "created_at": masked(record.created_at),
            "updated_at": record.entry.at,
            "by": masked(record.author),
            "evidence": cited,
            "files": [masked(str(file.get("path"))) for file in found.files],
            "stale": bool(found.changed_files),
            "changed_files": list(map(masked, found.changed_files)),
        }

    def whole(self, record: Record) -> Document:
        links = [
            {"source": link.source, "relation": masked(link.relation), "target": link.target}
            | {"title": masked(self.memory.get(link.target if link.source == record.id else link.source).title)}
            for link in self.memory.links_of(record)
        ]
        history = [
            {"version": old.version, "at": old.entry.at, "title": masked(old.title), "body": masked(old.body)}
            | {name: masked(str(old.entry.body.get(name) or "")) for name in ("by", "action", "reason")}
            for old in self.memory.versions[record.id]
        ]
        conflicts = [self.conflict(conflict) for conflict in self.memory.conflicts if conflict.record == record.id]
        return self.brief(record, WHOLE_QUOTE) | {"links": links, "history": history, "conflicts": conflicts}

    def conflict(self, conflict: Conflict) -> Document:
        record = self.memory.get(conflict.record)
        names = [name for name in records.EDITABLE if name in conflict.changes]
        return {
            "id": conflict.entry.id[:8],
            "memory_id": record.id,
            "title": masked(record.title),
            "at": conflict.entry.at,
            "by": masked(str(conflict.entry.body.get("by"))),
            "base_version": conflict.base_version,
            "current_version": record.version,
            "changes": {name: masked(str(conflict.changes[name])) for name in names},
            "current": {name: masked(getattr(record, name)) for name in names},
        }


@contextmanager
def viewing() -> Iterator[View]:
    with index.reading() as has_archive:
        yield View(records.current(), has_archive)


def record(name: str) -> Document:
    with viewing() as view:
        return view.whole(view.memory.get(name))


def search(request: RecallRequest) -> Document:
    with viewing() as view:
        found, notices = recall.recall(view.memory, request, has_index=view.has_index)
        results = [view.brief(i.record) | {"score": round(i.score, 4), "why": i.why} for i in found[: request.limit]]
    return {"results": results, "total": len(found), "notices": notices}


def conflicts() -> Document:
    with viewing() as view:
        return {"conflicts": list(map(view.conflict, view.memory.conflicts))}


def core(request: CoreRequest) -> Document:
    """Every title that fits comes before any body. The budget is for the JSON, and its Markdown is shorter."""
    with viewing() as view:
        listed = recall.listed(view.memory, RecallRequest(project=request.project))
        chosen = [record for record in listed if record.branch in ("", request.branch) and record.kind in CORE_ORDER]
        chosen.sort(key=lambda record: CORE_ORDER.index(record.kind))
        kept: list[Document] = []
        document = {"project": masked_line(request.project, 100), "records": kept, "left_out": len(chosen)}
        room = request.max_chars - 1 - _size(document)
        for record in chosen:
            brief = view.brief(record)
            item = {name: brief[name] for name in ("id", "kind", "title", "by", "stale")} | {"body": ""}
            if (room := room - _size(item) - 2) < 0:
                room += _size(item) + 2
                break
            kept.append(item)
    for item, record in zip(kept, chosen, strict=False):
        if (growth := _size(body := masked_line(record.body, CORE_BODY)) - 2) <= room:
            item["body"], room = body, room - growth
    return document | {"left_out": len(chosen) - len(kept)}


def audit_trail() -> list[Document]:
    """Every entry of the journal that is about memory, oldest first."""
    entries = (entry for entry in visible(journal.entries(home.truth())) if entry.kind in records.ENTRY_KINDS)
    return [_masked({name: value for name, value in vars(entry).items() if name != "order"}) for entry in entries]


def _opening(text: str, width: int) -> str:
    return masked(text, 0, width).strip() + "…" * (len(text) > width)


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _masked(item) for name, item in value.items()}
    return list(map(_masked, value)) if isinstance(value, list) else masked(value) if isinstance(value, str) else value


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))
