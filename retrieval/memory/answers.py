"""The shapes of memory's answers. Their fields are the JSON's, and every text in them is masked already."""

import json
from dataclasses import dataclass, field
from typing import Any

from conversations import access
from conversations.lib.answers import Answer
from conversations.lib.command import counted
from conversations.masking import masked_line
from conversations.models.memory import ACTIVE
from conversations.projects import catalog
from conversations.provider import moment
from retrieval import threads


@dataclass
class CitedThread:
    thread_id: str
    title: str
    event: int | None
    quote: str | None
    url: str

    def place(self) -> str:
        if self.event:
            return f"thread {self.thread_id} e{self.event}"
        return f"thread {self.thread_id}"


@dataclass
class MemoryBrief:
    id: str
    version: int
    kind: str
    title: str
    body: str
    project: str
    branch: str | None
    state: str
    created_at: str
    updated_at: str
    by: str
    evidence: CitedThread | None
    files: list[str]
    stale: bool = field(metadata={"description": "Whether a file or symbol that it cites has changed since"})
    changed_files: list[str]
    symbols: list[str]
    changed_symbols: list[str]

    def headline(self) -> str:
        facts = [
            catalog.shown_name(self.project),
            f"branch {self.branch}" if self.branch else "",
            f"v{self.version}",
            _local_time(self.updated_at),
            self.state if self.state != ACTIVE else "",
            *cautions(self.by, is_stale=self.stale),
        ]
        return f"{self.id} {self.kind}: {self.title} ({', '.join(filter(None, facts))})"


@dataclass
class RecalledMemory(MemoryBrief):
    score: float
    why: list[str]


@dataclass
class RecallResults(Answer):
    results: list[RecalledMemory]
    total: int
    notices: list[str]


@dataclass
class LinkDetails:
    source: str
    relation: str
    target: str
    title: str  # of the memory at the other end


@dataclass
class VersionDetails:
    version: int
    at: str
    title: str
    body: str
    by: str
    action: str
    reason: str

    def as_text(self) -> str:
        return f"- v{self.version} {_local_time(self.at)} {self.action} by {self.by}: {self.reason}".rstrip(": ")


@dataclass
class ConflictDetails:
    id: str
    memory_id: str
    title: str
    at: str
    by: str
    base_version: int
    current_version: int
    changes: dict[str, str]  # what the edit offered, by the name of the field
    current: dict[str, str]  # what those fields hold now

    def as_text(self) -> str:
        lines = [
            f"{self.id} by {self.by}, {_local_time(self.at)}: an edit of {self.memory_id} from "
            f"v{self.base_version}, which is now v{self.current_version}"
        ]
        for name, offered in self.changes.items():
            lines.append(f"  {name} now: {masked_line(self.current[name], 300)}")
            lines.append(f"  {name} offered: {masked_line(offered, 300)}")
        return "\n".join(lines)


@dataclass
class ConflictInbox(Answer):
    conflicts: list[ConflictDetails]

    def as_text(self) -> str:
        return "\n".join(conflict.as_text() for conflict in self.conflicts) or "No conflicts."


@dataclass
class MemoryDetails(MemoryBrief, Answer):
    links: list[LinkDetails]
    history: list[VersionDetails]
    conflicts: list[ConflictDetails]

    def as_text(self) -> str:
        """A change is answered in one line. `text.details` has the rest."""
        return self.headline()


@dataclass
class AddedMemory(MemoryDetails):
    def warnings(self) -> list[str]:
        if self.project.startswith("/"):
            return []
        return [f"No archived project is named {self.project!r}, so it is kept under that name."]


@dataclass
class CoreItem:
    id: str
    kind: str
    title: str
    by: str
    stale: bool
    body: str = ""


@dataclass
class CoreSummary(Answer):
    project: str
    records: list[CoreItem]
    left_out: int


@dataclass
class SymbolDetails:
    id: str
    name: str
    kind: str
    path: str
    line: int

    def as_text(self) -> str:
        return masked_line(f"{self.id} {self.kind} {self.name} ({self.path}:{self.line})", 400)


@dataclass
class SymbolReport(Answer):
    project: str
    total: int
    files: int
    parsed: int  # of the files, in this run
    added: int
    changed: int
    removed: int
    passed_over: dict[str, int]  # files, by the reason
    matching: int
    symbols: list[SymbolDetails]  # the first of those that match

    def as_text(self) -> str:
        lines = [
            f"{counted(self.total, 'symbol')} in {counted(self.files, 'file')} of {self.project}: {self.added:,} new, "
            f"{self.changed:,} changed, {self.removed:,} gone. Parsed {counted(self.parsed, 'file')}."
        ]
        for reason, count in self.passed_over.items():
            lines.append(f"Passed over {counted(count, 'file')}: {reason}.")
        lines += [symbol.as_text() for symbol in self.symbols]
        if left_out := self.matching - len(self.symbols):
            lines.append(f"[{left_out:,} more: give part of a name or path, or raise --limit.]")
        if self.total and not self.matching:
            lines.append("No symbol's name or path holds that.")
        return "\n".join(lines)


@dataclass
class AuditTrail(Answer):
    entries: list[dict[str, Any]]  # the journal's own lines, whatever they hold

    def as_text(self) -> str:
        return "\n".join(json.dumps(entry) for entry in self.entries)


def cautions(author: str, *, is_stale: bool) -> list[str]:
    """Lists what a reader should know before trusting a memory."""
    found = []
    if author != access.OWNER.name:
        found.append(f"by {author}")
    if is_stale:
        found.append("possibly stale")
    return found


def _local_time(time: str) -> str:
    return threads.local(moment(time))
