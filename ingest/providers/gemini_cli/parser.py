"""Replays a Gemini CLI session's files into one list of messages."""

from collections import defaultdict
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
    Unknown,
    as_dict,
    as_list,
    as_str,
    dicts,
    moment,
)
from ingest.providers.gemini_cli.messages import message_items, shown_text
from ingest.providers.gemini_cli.projects import project_among

PROJECT = "project"
PROMPTS = "prompts"


@dataclass
class StoredMessage:
    data: dict[str, Any]
    record: Record  # where it first appeared, so that its events keep their numbers when it is updated
    abandoned: bool = False


@dataclass
class Transcript:
    header: dict[str, Any] = field(default_factory=dict)
    messages: dict[str, StoredMessage] = field(default_factory=dict)

    def put(self, data: dict[str, Any], record: Record) -> None:
        key = _key(data, record)
        old = self.messages.get(key)
        if old and not shown_text(data).startswith(shown_text(old.data)):
            replaced = {name: old.data.get(name) for name in ("type", "timestamp", "content", "displayContent")}
            self.messages[f"{key}@{record.line}"] = StoredMessage(replaced, record, abandoned=True)
        self.messages[key] = StoredMessage(data, old.record if old else record)

    def update(self, fields: dict[str, Any], record: Record) -> None:
        self.header |= fields
        if isinstance(fields.get("messages"), list):
            self.rewind("")
            for data in dicts(fields["messages"]):
                self.put(data, record)

    def rewind(self, key: str) -> None:
        keys = list(self.messages)
        for removed in keys[keys.index(key) if key in self.messages else 0 :]:
            self.messages[removed].abandoned = True


def _key(message: dict[str, Any], record: Record) -> str:
    return as_str(message.get("id")) or f"{record.part}/{record.key}"


class GeminiParser(Parser):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.transcripts: dict[str, Transcript] = defaultdict(Transcript)
        self.prompts: list[Event] = []
        self.project = ""

    def feed(self, record: Record) -> Iterator[Item]:
        data = as_dict(record.data)
        if record.part == PROJECT:
            self.project = as_str(data.get("path"))
        elif record.part == PROMPTS:
            self.prompts.append(
                Event("user", as_str(data.get("message")), moment(data.get("timestamp")), record=record)
            )
        elif "$rewindTo" in data:
            self.transcripts[record.part].rewind(as_str(data["$rewindTo"]))
        elif "id" in data or "content" in data:
            self.transcripts[record.part].put(data, record)
        elif "$set" in data or "sessionId" in data:
            self.transcripts[record.part].update(as_dict(data.get("$set", data)), record)
        else:
            yield Unknown(next(iter(data), "empty record"))

    def finish(self) -> Iterator[Item]:
        header: dict[str, Any] = {}
        messages: dict[str, StoredMessage] = {}
        # By name, a document comes before the log that resumed it, and an earlier file before a later one.
        for _, transcript in sorted(self.transcripts.items()):
            header |= transcript.header
            messages |= transcript.messages
        is_agent = header.get("kind") == "subagent" or self.parent is not None
        items = list(self._items(messages, is_agent))
        paths = [*map(as_str, as_list(header.get("directories")))]
        paths += [touch.path for item in items if isinstance(item, Event) for touch in item.touches]
        project = self.project or project_among(paths, as_str(header.get("projectHash")))
        yield Facts(project=project, at=moment(header.get("startTime")), parent=self.parent or "", is_agent=is_agent)
        if (summary := as_str(header.get("summary"))) and not is_agent:  # A sub-agent's summary is its whole answer.
            yield Title(summary)
        yield from items if messages else self.prompts

    def _items(self, messages: dict[str, StoredMessage], is_agent: bool) -> Iterator[Item]:
        answered: set[str] = set()  # A result may be both in its call and in the next user message.
        for key, message in messages.items():
            for item in message_items(message.data, f"{self.session_id}/{key}"):
                if isinstance(item, Event):
                    if item.kind == "tool":
                        answered.discard(item.call_id)
                    elif item.call_id in answered:
                        continue
                    elif item.call_id:
                        answered.add(item.call_id)
                    if is_agent and item.kind == "user":
                        item.kind = "system"
                        item.label = "task"
                    item.record = message.record
                    item.abandoned = message.abandoned
                    item.at = item.at or moment(message.data.get("timestamp"))
                    item.model = as_str(message.data.get("model"))
                yield item
