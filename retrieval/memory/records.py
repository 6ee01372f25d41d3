"""Memory as it stands, worked out from the journal. Each entry of a record is a whole version of it."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from conversations import access, journal
from conversations.lib import config
from conversations.lib.errors import ArchiveError, NotFoundError
from conversations.masking import masked_line
from conversations.provider import as_dict, as_int, as_str, dicts

VERSION, LINK, CONFLICT, RESOLUTION = ENTRY_KINDS = ("memory", "link", "conflict", "resolution")
KINDS = ("decision", "incident", "rule", "entity", "observation")
RELATIONS = ("relates_to", "depends_on", "caused_by", "resolves", "contradicts", "about", "supersedes")
ACTIVE, EXPIRED = "active", "expired"
EDITABLE = ("title", "body", "state", "branch")
OBSERVATION_DAYS = 30


@dataclass(frozen=True)
class Record:
    entry: journal.Entry
    id: str
    kind: str
    title: str
    body: str
    project: str
    branch: str
    state: str
    version: int
    thread: str
    citation: dict[str, Any]
    files: list[dict[str, Any]]  # each `path`, and its `sha256` at the time if it could be read
    created_at: str

    @classmethod
    def of(cls, entry: journal.Entry) -> "Record":
        body = entry.body
        texts = [as_str(body.get(name)) for name in ("record", "kind", "title", "body", "project", "branch", "state")]
        evidence = as_str(body.get("thread")), as_dict(body.get("citation")), list(dicts(body.get("files")))
        return cls(entry, *texts, as_int(body.get("version")), *evidence, as_str(body.get("created_at")) or entry.at)  # type: ignore[call-arg,arg-type]

    @property
    def author(self) -> str:
        """Of this version."""
        return as_str(self.entry.body.get("by"))

    @property
    def updated(self) -> datetime:
        return self.entry.dated(datetime.now(UTC))


@dataclass(frozen=True)
class Link:
    source: str
    relation: str
    target: str


@dataclass(frozen=True)
class Conflict:
    """An edit that lost: it was made from an old version, or on another machine at the same time."""

    entry: journal.Entry
    record: str
    base_version: int
    changes: dict[str, str]


@dataclass
class Memory:
    versions: dict[str, list[Record]] = field(default_factory=dict)  # oldest first
    links: list[Link] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    observation_life: timedelta | None = None

    @property
    def records(self) -> list[Record]:
        """The last changed comes first."""
        latest = (versions[-1] for versions in self.versions.values())
        return sorted(latest, key=lambda record: record.entry.position, reverse=True)

    def get(self, name: str) -> Record:
        """`name` is an id, or the start of one."""
        fitting = [key for key in self.versions if name and key.startswith(name.strip().lower())]
        if not fitting:
            raise NotFoundError(f"No memory has the id {masked_line(name, 40)!r}. Search shows each one's id.")
        if len(fitting) > 1:
            raise ArchiveError(f"{name!r} fits several memories: {', '.join(fitting[:10])}.")
        return self.versions[fitting[0]][-1]

    def state_of(self, record: Record) -> str:
        life = self.observation_life if record.kind == "observation" and record.state == ACTIVE else None
        return EXPIRED if life and datetime.now(UTC) - record.updated > life else record.state

    def links_of(self, record: Record) -> list[Link]:
        return [link for link in self.links if record.id in (link.source, link.target)]


def current() -> Memory:
    """As much of it as the current grant may see."""
    whole = _folded()
    versions = {key: versions for key, versions in whole.versions.items() if access.may_see(versions[-1].project)}
    links = [link for link in whole.links if link.source in versions and link.target in versions]
    days = config.number("memory", "observation_days", OBSERVATION_DAYS)
    conflicts = [conflict for conflict in whole.conflicts if conflict.record in versions]
    return Memory(versions, links, conflicts, timedelta(days=days) if days else None)


@journal.folding
def _folded(entries: list[journal.Entry]) -> Memory:
    versions: dict[str, list[Record]] = defaultdict(list)
    links: dict[Link, bool] = {}
    conflicts, resolved = [], set()
    for entry in entries:
        body, key = entry.body, as_str(entry.body.get("record"))
        if entry.kind == VERSION:
            versions[key].append(Record.of(entry))
        elif entry.kind == LINK:
            links[Link(key, as_str(body.get("relation")), as_str(body.get("target")))] = not body.get("removed")
        elif entry.kind == CONFLICT:
            conflicts.append(Conflict(entry, key, as_int(body.get("base_version")), as_dict(body.get("changes"))))
        elif entry.kind == RESOLUTION:
            resolved.add(as_str(body.get("conflict")))
    for history in versions.values():
        history.sort(key=lambda record: record.version)  # Stable, so of two machines' edits the later one stands.
        conflicts += _forks(history)
    waiting = [conflict for conflict in conflicts if conflict.entry.id not in resolved]
    return Memory(dict(versions), [link for link, stands in links.items() if stands], waiting)


def _forks(history: list[Record]) -> list[Conflict]:
    """The edits that a merge brought, and that the current version does not descend from."""
    by_entry = {record.entry.id: record for record in history}
    replaced = {record.entry.replaces for record in history}
    line, step = set(), history[-1]
    while step.entry.id not in line:
        line.add(step.entry.id)
        step = by_entry.get(step.entry.replaces or "", step)
    conflicts = []
    for lost in (record for record in history[:-1] if record.entry.id not in replaced):
        base = lost
        while base.entry.id not in line and (earlier := by_entry.get(base.entry.replaces or "")):
            if earlier.version >= base.version:
                break
            base = earlier
        changed = (
            name for name in EDITABLE if getattr(base, name) != getattr(lost, name) != getattr(history[-1], name)
        )
        if changes := {name: getattr(lost, name) for name in changed}:
            conflicts.append(Conflict(lost.entry, lost.id, base.version, changes))
    return conflicts
