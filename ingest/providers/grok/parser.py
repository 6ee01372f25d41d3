"""Puts a Grok session together from its summary and one of its two logs."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from conversations.provider import Event, Facts, Item, Parser, Record, Title, Usage, as_dict, as_str, moment
from ingest.providers.grok import history
from ingest.providers.grok.updates import Updates

UPDATES = "updates.jsonl"
HISTORY = "chat_history.jsonl"
SUMMARY = "summary.json"
LOCATION = "location.json"


class GrokParser(Parser):
    """Not resumable: later lines add to a reply, complete a call, or undo whole turns."""

    @cached_property
    def updates(self) -> Updates:
        return Updates()

    @cached_property
    def history(self) -> list[Item]:
        return []

    def feed(self, record: Record) -> Iterator[Item]:
        if record.part == UPDATES:
            yield from self.updates.add(record)
        elif record.part == HISTORY:
            self.history.extend(history.items(record))
        elif record.part == LOCATION:
            yield Facts(project=as_str(record.data.get("cwd")))
        else:
            yield from self._summary(record.data)

    def _summary(self, summary: dict[str, Any]) -> Iterator[Item]:
        self.state |= {
            "model": as_str(summary.get("current_model_id")),
            "forked_from": as_str(summary.get("parent_session_id")),
        }
        yield Facts(
            project=as_str(as_dict(summary.get("info")).get("cwd")),
            branch=as_str(summary.get("head_branch")),
            model=self.state["model"],
            at=moment(summary.get("created_at")),
        )
        yield Facts(at=moment(summary.get("updated_at")))
        yield Title(as_str(summary.get("session_summary")))
        yield Title(as_str(summary.get("generated_title")), 2)

    def finish(self) -> Iterator[Item]:
        # A fork copies the start of its original, so there the two have the same things in the same places.
        lineage = self.state.get("forked_from") or self.session_id
        for position, item in enumerate(list(self.updates.items()) or self.history):
            if isinstance(item, Event):
                item.id = f"{lineage}/{position}/{item.at}"
            elif isinstance(item, Usage):
                item.id = item.id or f"{lineage}/{position}/{item.at}"
                item.model = item.model or self.state.get("model", "")
            yield item
