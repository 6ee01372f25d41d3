"""Reads a Qwen Code transcript. Its lines are linked as Claude Code's are, and their messages are Gemini's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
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
    content_text,
    dicts,
    moment,
)
from ingest.providers.gemini_cli.messages import message_items
from ingest.providers.gemini_cli.parser import GeminiParser

TRANSCRIPT = "transcript"
# Any other subtype of a `user` line is the harness's: a notification, a scheduled prompt, another agent's message.
TYPED_SUBTYPES = (None, "mid_turn_user_message", "realtime_message")
REMINDER = "<system-reminder>"
BILLED_CALL = "qwen-code.api_response"


@dataclass
class Line:
    id: str
    events: list[Event]


class QwenParser(Parser):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.early = GeminiParser(*arguments)
        self.is_early = False
        self.items: list[Item] = []
        self.standing: list[Line] = []  # the lines that no rewind has left
        self.places: dict[str, int] = {}
        self.billed_calls: list[Usage] = []
        self.billed_replies: list[Usage] = []
        self.expands_command = False

    def feed(self, record: Record) -> Iterable[Item]:
        line = as_dict(record.data)
        if record.part != TRANSCRIPT:
            self.is_early = True
            is_reply = line.get("type") == "qwen"
            return self.early.feed(replace(record, data=line | {"type": "gemini"}) if is_reply else record)
        if line.get("subtype") == "rewind":
            self._rewind(line.get("parentUuid"))
        line_id = as_str(line.get("uuid"))
        items = list(self._line_items(line))
        events = [item for item in items if isinstance(item, Event)]
        for position, event in enumerate(events):
            event.id = f"{line_id}/{position}" if line_id else None
            event.at = moment(line.get("timestamp"))
            event.model = as_str(line.get("model"))
            event.cwd = as_str(line.get("cwd"))
            event.branch = as_str(line.get("gitBranch"))
            event.inherited = "forkedFrom" in line
            event.record = record
        self.items += [replace(item, record=record) if isinstance(item, Unknown) else item for item in items]
        self.places[line_id] = len(self.standing)
        self.standing.append(Line(line_id, events))
        self._count(line, line_id or f"{self.session_id}/{record.key}")
        origin = self.parent or as_str(as_dict(line.get("forkedFrom")).get("sessionId"))
        project = as_str(line.get("cwd"))
        return [Facts(project=project, branch=as_str(line.get("gitBranch")), parent=origin, is_agent=bool(self.parent))]

    def finish(self) -> Iterator[Item]:
        if self.is_early:
            yield from self.early.finish()
        yield from self.items
        # A session's telemetry has every call, with those of its sub-agents and those for titles and compaction.
        if not self.parent:
            yield from self.billed_calls or self.billed_replies

    def _rewind(self, last_kept: object) -> None:
        if last_kept is not None and as_str(last_kept) not in self.places:
            return  # The link leads to a damaged line, so what was left is not known.
        kept = 0 if last_kept is None else self.places[as_str(last_kept)] + 1
        for line in self.standing[kept:]:
            self.places.pop(line.id, None)
            for event in line.events:
                event.abandoned = True
        del self.standing[kept:]

    def _line_items(self, line: dict[str, Any]) -> Iterator[Item]:
        kind = as_str(line.get("type"))
        parts = dicts(as_dict(line.get("message")).get("parts"))
        if kind == "user":
            yield from self._prompt(line, parts)
        elif kind == "assistant":
            self.expands_command = False
            yield from message_items({"type": "gemini", "content": parts}, "")
        elif kind == "tool_result":
            yield from _results(line, parts)
        elif kind == "system":
            yield from self._system_items(as_str(line.get("subtype")), as_dict(line.get("systemPayload")))
        else:
            yield Unknown(kind)

    def _prompt(self, line: dict[str, Any], parts: list[dict[str, Any]]) -> Iterator[Item]:
        is_typed = line.get("subtype") in TYPED_SUBTYPES and line.get("provenance") in (None, "real_user")
        shown = as_str(as_dict(line.get("systemPayload")).get("displayText"))
        if self.parent:
            yield Event("system", content_text(parts), label="task")
        elif not is_typed or self.expands_command:
            yield Event("system", content_text(parts), label="context")
        elif shown:
            yield Event("user", shown)
        else:
            reminders = [part for part in parts if as_str(part.get("text")).lstrip().startswith(REMINDER)]
            yield from message_items({"type": "user", "content": [part for part in parts if part not in reminders]}, "")
            yield Event("system", content_text(reminders), label="context")
        self.expands_command = False

    def _system_items(self, subtype: str, payload: dict[str, Any]) -> Iterator[Item]:
        """The other subtypes are bookkeeping. There are dozens, and each release adds more."""
        if subtype == "custom_title":
            yield Title(as_str(payload.get("customTitle")), rank=1 if payload.get("titleSource") == "auto" else 2)
        elif subtype == "chat_compression":
            history = dicts(payload.get("compressedHistory"))
            yield Event("summary", content_text(history[0].get("parts")) if history else "")
        elif subtype == "slash_command" and payload.get("phase") == "invocation":
            self.expands_command = bool(payload.get("sentToModel"))
            yield Event("user", as_str(payload.get("rawCommand")), label="command")

    def _count(self, line: dict[str, Any], usage_id: str) -> None:
        at = moment(line.get("timestamp"))
        call = as_dict(as_dict(line.get("systemPayload")).get("uiEvent"))
        if call.get("event.name") == BILLED_CALL:
            usage = Usage(usage_id, at, as_str(call.get("model")), inherited="forkedFrom" in line)
            names = ("input_token_count", "cached_content_token_count", "output_token_count", "total_token_count")
            self.billed_calls.append(_with_tokens(usage, *(as_int(call.get(name)) for name in names)))
        elif (counts := as_dict(line.get("usageMetadata"))) and "forkedFrom" not in line:
            usage = Usage(usage_id, at, as_str(line.get("model")))
            names = ("promptTokenCount", "cachedContentTokenCount", "candidatesTokenCount", "totalTokenCount")
            self.billed_replies.append(_with_tokens(usage, *(as_int(counts.get(name)) for name in names)))


def _with_tokens(usage: Usage, prompt: int, cached: int, output: int, total: int) -> Usage:
    """Some vendors count reasoning as output and some apart, but all count it in the total."""
    return replace(usage, input=max(prompt - cached, 0), cache_read=cached, output=max(output, total - prompt))


def _results(line: dict[str, Any], parts: list[dict[str, Any]]) -> Iterator[Item]:
    was_stopped = as_dict(line.get("toolCallResult")).get("status") in ("error", "cancelled")
    answers = [part for part in parts if "functionResponse" in part]
    for item in message_items({"type": "user", "content": answers}, ""):
        if isinstance(item, Event) and item.kind == "tool_result":
            yield replace(item, failed=item.failed or was_stopped)
