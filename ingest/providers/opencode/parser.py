"""Gathers an OpenCode session from each generation that holds it, and tells it once."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Parser,
    Record,
    Title,
    Usage,
    as_dict,
    as_int,
    as_str,
    dicts,
    fingerprint,
    moment,
)
from ingest.providers.opencode.messages import StoredRow, message_items

V2 = "v2"
V1 = "v1"
EXPORT = "export"
TREE = "json"
ATTACHMENTS = "attachments/"
PLACEHOLDER_TITLES = ("New session - ", "Child session - ")


@dataclass
class Generation:
    session: dict[str, Any] = field(default_factory=dict)
    messages: list[StoredRow] = field(default_factory=list)
    parts: dict[str, list[StoredRow]] = field(default_factory=lambda: defaultdict(list))

    def add(self, kind: str, fields: dict[str, Any], record: Record) -> None:
        if kind == "session":
            self.session = fields
        elif kind == "message":
            self.messages.append(StoredRow(fields, record))
        else:
            self.parts[as_str(fields.get("messageID") or fields.get("message_id"))].append(StoredRow(fields, record))

    def in_order(self) -> list[tuple[StoredRow, list[StoredRow]]]:
        messages = sorted(self.messages, key=lambda entry: (as_int(entry.fields.get("seq")), entry.created, entry.id))
        return [(message, sorted(self.parts[message.id], key=_place_in_message)) for message in messages]

    def add_exported(self, record: Record) -> None:
        data = as_dict(record.data)
        if not record.key:
            self.add("session", as_dict(data.get("info")), record)
        elif "info" in data:
            self.add("message", as_dict(data["info"]), record)
            for part in dicts(data.get("parts")):
                self.add("part", part | {"messageID": self.messages[-1].id}, record)
        else:  # A 2.x message is flat, and its key is its place in the export.
            self.add("message", data | {"seq": int(record.key)}, record)


def _place_in_message(part: StoredRow) -> tuple[str, int, str]:
    return part.record.part, as_int(part.fields.get("ordinal")), part.id


class OpenCodeParser(Parser):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.generations = {name: Generation() for name in (V2, V1, EXPORT, TREE)}

    def expects_json(self, part: str) -> bool:
        return not part.startswith(ATTACHMENTS)

    def feed(self, record: Record) -> list[Item]:
        if record.part.startswith(ATTACHMENTS):
            return []
        name, _, place = record.part.partition("/")
        generation = self.generations[name]
        data = as_dict(record.data)
        if name == EXPORT:
            generation.add_exported(record)
        else:
            generation.add((place or record.key).partition("/")[0], as_dict(data.get("data")) | data, record)
        return []

    def finish(self) -> Iterator[Item]:
        # Late 1.x versions write some 2.x messages, but no 2.x session, and their own tables are the full record.
        newest_first = sorted(self.generations.values(), key=lambda generation: not generation.session)
        session = newest_first[0].session
        parent = as_str(session.get("parent_id") or session.get("parentID"))
        started = _created(session)
        title = as_str(session.get("title"))
        project = as_str(session.get("directory") or as_dict(session.get("location")).get("directory"))
        yield Facts(project=project, at=moment(started), parent=parent, is_agent=bool(parent))
        if title and not title.startswith(PLACEHOLDER_TITLES):
            yield Title(title)
        is_fork = bool(session.get("fork_session_id") or session.get("fork")) or "(fork #" in title
        revert = as_dict(session.get("revert"))
        is_undone = False
        messages = _merged(newest_first)
        # Sub-agents are never forks, and several may start in one millisecond with one task.
        lineage = self.session_id if parent else _opening(messages)
        for identity, (message, parts) in zip(_identities(lineage, messages), messages, strict=True):
            is_undone = is_undone or (message.id == revert.get("messageID") and not revert.get("partID"))
            for item in message_items(message, parts, identity):
                if isinstance(item, Event | Usage):
                    item.inherited = is_fork and 0 < message.created < started
                if isinstance(item, Event):
                    item.abandoned = is_undone
                    if parent and item.kind == "user":
                        item.kind = "system"
                        item.label = "task"
                yield item
            is_undone = is_undone or message.id == revert.get("messageID")


def _created(session: dict[str, Any]) -> int:
    return as_int(session.get("time_created") or as_dict(session.get("time")).get("created"))


def _opening(messages: list[tuple[StoredRow, list[StoredRow]]]) -> str:
    """What a session shares with its forks, and with no other: the time and the words of its first prompt."""
    for message, parts in messages:
        if message.role == "user":
            words = "".join(as_str(row.fields.get("text")) for row in (message, *parts))
            return f"{message.created}/{fingerprint(words)}"
    return ""


def _identities(lineage: str, messages: list[tuple[StoredRow, list[StoredRow]]]) -> Iterator[str]:
    """A fork gives its copies new ids, but keeps their times."""
    seen: Counter[str] = Counter()
    for message, _ in messages:
        name = f"{lineage}/{message.role}/{message.created or message.id}"
        seen[name] += 1
        yield f"{name}/{seen[name]}"


def _merged(newest_first: list[Generation]) -> list[tuple[StoredRow, list[StoredRow]]]:
    """An older generation adds only what precedes the newer one: what follows it has been undone since."""
    merged: list[tuple[StoredRow, list[StoredRow]]] = []
    for generation in newest_first:
        ids = {message.id for message, _ in merged}
        start = min((message.created for message, _ in merged if message.role in ("user", "assistant")), default=None)
        merged[:0] = [
            (message, parts)
            for message, parts in generation.in_order()
            if message.id not in ids and (start is None or message.created < start)
        ]
    return merged
