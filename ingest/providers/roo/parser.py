"""Tells a task once, from two files.

The screen's file has the words as they were typed, and the tokens. Only the model's file has the calls' results.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property

from conversations.provider import (
    Event,
    Facts,
    Item,
    Parser,
    Record,
    Usage,
    as_dict,
    as_str,
    moment,
)
from ingest.providers.cline.screen import screen_items
from ingest.providers.roo.messages import environment, message_items

UI_MESSAGES = "ui-messages"
API_HISTORY = "api-history"
LISTING = "listing"
PARTS = (UI_MESSAGES, API_HISTORY, LISTING)

DIRECTORY = re.compile(r"^# Current Work(?:space|ing) Directory \((.+)\) Files", re.MULTILINE)
MODEL = re.compile(r"^<model>(.+)</model>", re.MULTILINE)
TOOL_KINDS = ("tool", "tool_result")
EARLIEST = datetime.min.replace(tzinfo=UTC)
# These kinds of entry on the screen are not Cline's.
RESULTS = {"subtask_result", "codebase_search_result"}
NOTICES = {"rooignore_error", "condense_context_error", "user_edit_todos", "payment_required_prompt", "invalid_model"}
BOOKKEEPING = {
    "api_req_deleted",
    "api_req_rate_limit_wait",
    "api_req_retry_delayed",
    "browser_session_status",
    "checkpoint_restore",
    "checkpoint_saved",
    "image",
    "sliding_window_truncation",
    "too_many_tools_warning",
}


class RooParser(Parser):
    @cached_property
    def records(self) -> dict[str, list[Record]]:
        return defaultdict(list)

    def feed(self, record: Record) -> list[Item]:
        if record.key:  # The record without a key is only the wrapping of the others.
            self.records[record.part].append(record)
        return []

    def finish(self) -> Iterator[Item]:
        project = next((as_str(record.data.get("workspace")) for record in self.records[LISTING]), "")
        models: list[tuple[datetime, str]] = []
        for record in self.records[API_HISTORY]:
            message = as_dict(record.data)
            details = environment(message)
            if directory := DIRECTORY.search(details):
                project = project or directory[1]
            if model := MODEL.search(details):
                models.append((moment(message.get("ts")) or EARLIEST, model[1]))
        yield Facts(project=project, parent=self.parent or "", is_agent=bool(self.parent))
        has_task = False
        for item in self._conversation():
            if isinstance(item, Usage):
                self._complete(item, models)
            elif isinstance(item, Event) and item.kind == "user" and not has_task:
                has_task = True
                if self.parent:  # The person may step into a subtask later, but its parent wrote the first prompt.
                    item.kind = "system"
                    item.label = "task"
            yield item
        if models:
            yield Facts(model=models[-1][1])

    def _conversation(self) -> list[Item]:
        sent = [item for record in self.records[API_HISTORY] for item in message_items(record)]
        shown = list(_screen_items(self.records[UI_MESSAGES]))
        if not (sent and shown):
            return sent or shown
        words = [item for item in shown if not _is_tool_work(item)]
        return sorted(words + list(filter(_is_tool_work, sent)), key=_time)

    def _complete(self, usage: Usage, models: list[tuple[datetime, str]]) -> None:
        usage.id = f"{self.session_id}/{usage.id}"
        if models:
            # A request appears on the screen just before the message that names its model is saved.
            place = bisect_left(models, (_time(usage), ""))
            _, usage.model = models[min(place, len(models) - 1)]
        # Later versions count cached tokens as input. Earlier ones did so only for some vendors.
        cached = usage.cache_read + usage.cache_write
        if usage.input >= cached:
            usage.input -= cached


def _screen_items(records: list[Record]) -> Iterator[Item]:
    items: list[Item] = []
    as_in_cline = []
    for record in records:
        entry = as_dict(record.data)
        kind = as_str(entry.get("say") or entry.get("ask"))
        text = as_str(entry.get("text"))
        at = moment(entry.get("ts"))
        if kind == "condense_context":
            summary = as_str(as_dict(entry.get("contextCondense")).get("summary"))
            items.append(Event("summary", summary, at, record=record))
        elif kind in RESULTS:
            items.append(Event("tool_result", text, at, record=record))
        elif kind in NOTICES:
            items.append(Event("system", text, at, label="notice", record=record))
        elif kind not in BOOKKEEPING:
            as_in_cline.append(record)
    yield from sorted([*screen_items(as_in_cline), *items], key=_time)


def _is_tool_work(item: Item) -> bool:
    return isinstance(item, Event) and item.kind in TOOL_KINDS


def _time(item: Item) -> datetime:
    return (item.at if isinstance(item, Event | Usage) else None) or EARLIEST
