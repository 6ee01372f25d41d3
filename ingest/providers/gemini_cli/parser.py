"""Replays a Gemini CLI session's files into one list of messages."""

from collections import defaultdict
from collections.abc import Iterator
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
    moment,
)
from ingest.providers.gemini_cli.messages import message_items
from ingest.providers.gemini_cli.projects import project_among
from ingest.providers.gemini_cli.transcript import StoredMessage, Transcript

PROJECT = "project"
PROMPTS = "prompts"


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
        elif "$patch" in data:
            self.transcripts[record.part].patch(as_dict(data["$patch"]))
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
        said: dict[str, str] = {}  # the texts of prompts and replies, by their ids
        for key, message in messages.items():
            name = f"{self.session_id}/{message.original or key}"
            for item in message_items(message.data, name):
                if not isinstance(item, Event):
                    yield item
                    continue
                if item.kind == "tool":
                    answered.discard(item.call_id)
                elif item.call_id in answered:
                    continue
                elif item.call_id:
                    answered.add(item.call_id)
                if item.kind in ("user", "assistant"):
                    # With the id and the text of its original, a repeat is shown only once.
                    item.id = f"{name}/{item.kind}"
                    item.text = said.setdefault(item.id, item.text)
                elif message.original:
                    yield Event("system", "", record=message.record)  # The events after it keep their numbers.
                    continue
                yield _placed(item, message, is_agent)


def _placed(event: Event, message: StoredMessage, is_agent: bool) -> Event:
    if event.kind == "user" and message.is_snapshot:
        event.kind = "summary"
        event.label = "compaction"
    elif event.kind == "user" and is_agent:
        event.kind = "system"
        event.label = "task"
    event.record = message.record
    event.abandoned = message.abandoned
    event.at = event.at or moment(message.data.get("timestamp"))
    event.model = as_str(message.data.get("model"))
    return event
