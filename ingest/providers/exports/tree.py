"""A web chat is a tree: editing a prompt or asking again adds a sibling. This lays one out as a thread."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from conversations.provider import Event, Item, Parser, Record, Unknown
from ingest.providers import utf8

CONVERSATION = "conversation"
ATTACHMENTS = "attachments/"
PERSON = "human"  # as a sender
NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(eq=False)
class Message:
    id: str
    parent: str
    at: datetime | None
    model: str = ""
    assets: Iterable[str] = ()
    sender: str = ""
    events: list[Event] = field(default_factory=list)


def attachment(name: str, text: str = "") -> Event:
    return Event("system", f"[attachment: {name}]\n{text}".strip(), label="attachment")


def by_time(messages: Iterable[Message]) -> list[Message]:
    return sorted(messages, key=lambda message: message.at or NEVER)


def in_turns(messages: Iterable[Message]) -> list[Message]:
    """Orders by time. A prompt and its reply may share one, so on a tie the senders alternate, the person first."""
    seen: Counter[tuple[datetime | None, str]] = Counter()
    ranks = {}
    for message in messages:
        seen[message.at, message.sender] += 1
        ranks[message] = (message.at or NEVER, seen[message.at, message.sender], message.sender != PERSON)
    return sorted(ranks, key=lambda message: ranks[message])


class TreeParser(Parser):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.messages: list[Message] = []
        self.attached: dict[str, Event] = {}
        self.current_leaf = ""

    def header(self, conversation: dict[str, Any]) -> Iterable[Item]:
        raise NotImplementedError

    def message(self, key: str, data: dict[str, Any]) -> Message:
        """Reads a record's place in the tree."""
        raise NotImplementedError

    def content(self, data: dict[str, Any]) -> Iterable[Event | Unknown]:
        raise NotImplementedError

    def link(self) -> None:
        """Supplies the parents that an export does not state."""

    def expects_json(self, part: str) -> bool:
        return part == CONVERSATION

    def feed(self, record: Record) -> Iterator[Item]:
        if record.part != CONVERSATION:
            if not utf8.is_binary(record.raw) and (text := utf8.readable(record.raw)):
                self.attached[record.part] = Event("system", text, label="attachment", record=record)
        elif not record.key:
            yield from self.header(record.data)
        elif not isinstance(record.data, dict):
            yield Unknown("a message that is not an object")
        else:
            # Placed before it is read, so that content which cannot be read leaves no gap in the tree.
            self.messages.append(message := self.message(record.key, record.data))
            for item in self.content(record.data):
                if isinstance(item, Event):
                    item.record = record
                    message.events.append(item)
                else:
                    yield item

    def finish(self) -> Iterator[Item]:
        self.link()
        visible = self._visible()
        calls = _Calls()
        for message in self._in_order(visible):
            texts = filter(None, (self.attached.pop(ATTACHMENTS + asset, None) for asset in message.assets))
            for position, event in enumerate((*message.events, *texts)):
                event.at = message.at
                event.abandoned = message not in visible
                if event.kind in ("assistant", "thinking", "tool"):
                    event.model = message.model
                calls.pair(event, f"{message.id}/{position}")
                yield event
        yield from self.attached.values()

    def _visible(self) -> set[Message]:
        """The path from the current leaf, or else the newest, up to its root."""
        by_id = {message.id: message for message in self.messages}
        parents = {message.parent for message in self.messages}
        leaves = by_time([message for message in self.messages if message.id not in parents] or self.messages)
        step = by_id.get(self.current_leaf) or (leaves[-1] if leaves else None)
        path: set[Message] = set()
        while step and step not in path:
            path.add(step)
            step = by_id.get(step.parent)
        return path

    def _in_order(self, visible: set[Message]) -> Iterator[Message]:
        """Depth first, with each abandoned branch before the one that replaced it."""
        known = {message.id for message in self.messages}
        ranked = sorted(by_time(self.messages), key=lambda message: message in visible)
        children: dict[str, list[Message]] = defaultdict(list)
        for message in ranked:
            children[message.parent if message.parent in known else ""].append(message)
        # All the others wait behind the roots, since no root leads to a cycle.
        pending = [*children[""], *ranked][::-1]
        done: set[Message] = set()
        while pending:
            if (message := pending.pop()) not in done:
                done.add(message)
                yield message
                pending += reversed(children[message.id])


class _Calls:
    """Pairs calls and results that have no ids: by tool, and in order."""

    def __init__(self) -> None:
        self.unanswered: dict[str, OrderedDict[str, None]] = defaultdict(OrderedDict)

    def pair(self, event: Event, name: str) -> None:
        waiting = self.unanswered[event.tool]
        if event.kind in ("user", "assistant"):
            self.unanswered.clear()
        elif event.kind == "tool":
            event.call_id = event.call_id or name
            waiting[event.call_id] = None
        elif event.kind == "tool_result" and event.call_id in waiting:
            del waiting[event.call_id]
        elif event.kind == "tool_result" and not event.call_id and waiting:
            event.call_id, _ = waiting.popitem(last=False)
