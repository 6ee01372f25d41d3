"""Tells a Goose session once, from its rows, or else from the file that Goose imported them from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Parser,
    Record,
    Title,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_str,
    loads,
    moment,
)
from ingest.providers.goose.messages import Message, conversation

ROWS = "rows"
TRANSCRIPT = "transcript"
PLACEHOLDER_TITLES = ("CLI Session", "New Chat", "New session", "ACP Session")


@dataclass
class StoredSession:
    about: dict[str, Any] = field(default_factory=dict)
    messages: list[Message] = field(default_factory=list)
    ledger: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def model(self) -> str:
        return as_str(as_dict(loads(as_str(self.about.get("model_config_json")))).get("model_name"))


class GooseParser(Parser):
    @cached_property
    def stored(self) -> dict[str, StoredSession]:
        return defaultdict(StoredSession)

    def feed(self, record: Record) -> Iterator[Item]:
        session = self.stored[record.part]
        fields = as_dict(record.data)
        if record.key.startswith("usage_ledger/"):
            session.ledger[record.key] = fields
        elif "role" in fields:
            session.messages.append(Message.from_record(record))
        elif "working_dir" in fields or "description" in fields:
            session.about = fields
        else:
            yield Unknown("a line without a role")

    def finish(self) -> Iterator[Item]:
        for part in sorted(self.stored.keys() - {TRANSCRIPT}) or list(self.stored):
            yield from self._session_items(part, self.stored[part])

    def _session_items(self, part: str, session: StoredSession) -> Iterator[Item]:
        about = session.about
        is_agent = about.get("session_type") == "sub_agent"
        yield Facts(
            project=as_str(about.get("working_dir")),
            model=session.model,
            at=moment(about.get("created_at")),
            parent=self.parent or "",
            is_agent=is_agent,
            is_noise=about.get("session_type") == "hidden",
        )
        title = as_str(about.get("name") or about.get("description"))
        if title and not title.startswith(PLACEHOLDER_TITLES):
            yield Title(title)
        messages = sorted(session.messages, key=lambda message: message.place)
        for item in conversation(messages):
            if isinstance(item, Event) and item.kind == "user" and is_agent:
                item.kind = "system"
                item.label = "task"
            yield item
        for key, call in session.ledger.items():
            model = as_str(call.get("model")) or session.model
            yield _usage(f"{self.session_id}/{part}/{key}", moment(call.get("created_timestamp")), model, call)
        totals = {name.removeprefix("accumulated_"): count for name, count in about.items() if "accumulated_" in name}
        if any(totals.values()) and not session.ledger:
            at = messages[-1].at if messages else None
            yield _usage(f"{self.session_id}/{part}", at, session.model, totals)


def _usage(usage_id: str, at: datetime | None, model: str, counts: dict[str, Any]) -> Usage:
    """Goose counts cached tokens as input."""
    read = as_int(counts.get("cache_read_tokens"))
    written = as_int(counts.get("cache_write_tokens"))
    sent = max(as_int(counts.get("input_tokens")) - read - written, 0)
    output = as_int(counts.get("output_tokens"))
    return Usage(usage_id, at, model, input=sent, output=output, cache_read=read, cache_write=written)
