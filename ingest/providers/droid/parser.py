"""Parses a Droid transcript, with the model and the token totals from the settings file beside it."""

import re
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
    Usage,
    as_dict,
    as_int,
    as_str,
    block_events,
    moment,
)

Json = dict[str, Any]

SETTINGS = "settings"
PLACEHOLDER_TITLE = "New Session"
BOOKKEEPING = {"todo_state", "agent_turn_outcome", "session_end"}
BAD_EXIT = re.compile(r"\[Process exited with code -?[1-9]\d*\]\s*\Z")
REMINDER = re.compile(r"(<system-(?:reminder|notification)>.*?</system-(?:reminder|notification)>)", re.DOTALL)


class DroidParser(Parser):
    resumable = True

    def feed(self, record: Record) -> Iterator[Item]:
        line = record.data
        kind = as_str(line.get("type"))
        at = moment(line.get("timestamp"))
        if record.part == SETTINGS:
            yield self._settings(line)
        elif kind == "session_start":
            if settings := self.side_file(SETTINGS):
                yield self._settings(settings.data)
            yield Facts(project=as_str(line.get("cwd")))
            for rank, name in enumerate(("title", "sessionTitle"), 1):
                if line.get(name) != PLACEHOLDER_TITLE:
                    yield Title(as_str(line.get(name)), rank)
        elif kind == "message":
            for position, event in enumerate(self._message(line)):
                event.at = at
                event.id = f"{line['id']}/{at}/{position}" if line.get("id") else None
                yield event
        elif kind.startswith("compaction"):
            yield Event("summary", as_str(line.get("summaryText") or line.get("summary")), at, label="compaction")
        elif kind not in BOOKKEEPING:
            yield Unknown(kind or "(no type)")
        # The totals have no time of their own, so they wait for the session's first.
        if at and (totals := self.state.pop("totals", None)):
            yield Usage(
                self.session_id,
                at,
                self.state["model"],
                input=as_int(totals.get("inputTokens")),
                output=as_int(totals.get("outputTokens")),
                cache_read=as_int(totals.get("cacheReadTokens")),
                cache_write=as_int(totals.get("cacheCreationTokens")),
            )

    def _settings(self, settings: Json) -> Facts:
        # `inclusiveTokenUsage` adds the sub-agents, which are counted in their own threads.
        self.state |= {"model": as_str(settings.get("model")), "totals": as_dict(settings.get("tokenUsage"))}
        return Facts(model=self.state["model"])

    def _message(self, line: Json) -> Iterator[Event]:
        message = as_dict(line.get("message"))
        role = message.get("role")
        content = message.get("content")
        if role == "assistant":
            yield from block_events(content, "assistant")
            return
        is_injected = role != "user" or _is_hidden(line | message)
        has_prompt = False
        for event in block_events(content, "user"):
            if event.kind != "user":
                event.failed = event.failed or bool(BAD_EXIT.search(event.text))
                yield event
            elif is_injected or (has_prompt and event.text.startswith("Contents of ")):
                yield Event("system", event.text, label="injected")
            else:
                for text in filter(None, map(str.strip, REMINDER.split(event.text))):
                    if REMINDER.fullmatch(text):
                        yield Event("system", text, label="injected")
                    else:
                        has_prompt = True
                        yield Event("system", text, label="task") if self.parent else Event("user", text)


def _is_hidden(fields: Json) -> bool:
    is_marked = fields.get("hiddenFromUserViews") or fields.get("hookEventName")
    return bool(is_marked) or fields.get("visibility") not in (None, "both")
