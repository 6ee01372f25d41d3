"""Shows a conversation once, from the best of the files that hold it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from conversations.provider import Event, Facts, Item, Parser, Record, Title, Usage, as_dict, as_str, moment
from ingest.providers.cline.messages import message_items
from ingest.providers.cline.screen import screen_items

# The parts of a task in the extension.
UI_MESSAGES = "ui-messages"
API_HISTORY = "api-history"
LISTING = "listing"
# The parts of a session in the CLI.
MESSAGES = "messages"
MANIFEST = "manifest"


class ClineParser(Parser):
    @cached_property
    def records(self) -> dict[str, list[Record]]:
        return defaultdict(list)

    def feed(self, record: Record) -> list[Item]:
        if record.key:  # The record without a key is only the wrapping of the others.
            self.records[record.part].append(record)
        return []

    def finish(self) -> Iterator[Item]:
        about: dict[str, Any] = {record.key: record.data for record in self.records[LISTING] + self.records[MANIFEST]}
        model = as_str(about.get("model") or about.get("modelId"))
        yield Facts(
            project=as_str(about.get("cwd") or about.get("cwdOnTaskInitialization")),
            model=model,
            at=moment(about.get("started_at")),
            parent=self.parent or "",
            is_agent=bool(self.parent),
        )
        if title := as_str(as_dict(about.get("metadata")).get("title") or about.get("task")):
            yield Title(title)
        for item in self._conversation():
            if isinstance(item, Usage):
                # A fork copies its parent's messages with their ids and times, which then name one reply.
                can_be_copied = item.at and self.records[MESSAGES] and not self.parent
                item.id = (
                    f"{item.at}/{item.id}" if can_be_copied else f"{self.parent or ''}/{self.session_id}/{item.id}"
                )
                item.model = item.model or model
            elif isinstance(item, Event) and item.kind == "user" and self.parent:
                item.kind = "system"
                item.label = "task"
            yield item

    def _conversation(self) -> Iterator[Item]:
        if self.records[MESSAGES]:
            yield from message_items(self.records[MESSAGES], is_cli=True)
            return
        sent = message_items(self.records[API_HISTORY], is_cli=False)
        if self.records[UI_MESSAGES]:
            yield from (item for item in sent if isinstance(item, Facts))  # Only the model is told the directory.
            yield from screen_items(self.records[UI_MESSAGES])
        else:
            yield from sent
