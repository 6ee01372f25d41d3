"""Reads `updates.jsonl`, a stream of Agent Client Protocol updates, and joins what it sends in pieces."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from conversations.provider import (
    Event,
    Item,
    Kind,
    Operation,
    Record,
    Touch,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_list,
    as_str,
    content_text,
    dicts,
    moment,
    tool_call,
)

Json = dict[str, Any]

CHUNKS: dict[str, Kind] = {
    "user_message_chunk": "user",
    "agent_message_chunk": "assistant",
    "agent_thought_chunk": "thinking",
}
OPERATIONS: dict[str, Operation] = {"edit": "edit", "delete": "delete", "move": "edit", "search": "search"}
BOOKKEEPING = {
    "plan",
    "available_commands_update",
    "current_mode_update",
    "config_option_update",
    "session_info_update",
    "usage_update",
}


def params_of(line: Json) -> Json:
    """Returns the parameters of an update. An old line has no envelope, and is them itself."""
    return as_dict(line.get("params")) or line


@dataclass
class _Step:
    """A message, a call or a result, as far as it has arrived."""

    kind: Kind
    record: Record
    at: datetime | None
    prompt: int
    pieces: list[str] = field(default_factory=list)
    call: Json = field(default_factory=dict)  # shared by a call and its result
    abandoned: bool = False


class Updates:
    def __init__(self) -> None:
        self.steps: list[_Step | Usage] = []
        self.calls: dict[str, Json] = {}
        self.answered: set[str] = set()
        self.open: _Step | None = None  # the message that a further chunk would add to
        self.prompt = -1

    def add(self, record: Record) -> Iterator[Unknown]:
        params = params_of(record.data)
        update = as_dict(params.get("update"))
        kind = as_str(update.get("sessionUpdate"))
        meta = as_dict(params.get("_meta")) | as_dict(update.get("_meta"))
        at = moment(meta.get("agentTimestampMs")) or moment(record.data.get("timestamp"))
        if kind in CHUNKS:
            self._chunk(CHUNKS[kind], update, meta, record, at)
        elif kind in ("tool_call", "tool_call_update"):
            self._call(update, record, at)
        elif kind == "turn_completed":
            self.open = None
            self.steps.append(_usage(update, at))
        elif kind == "rewind_marker":
            self._rewind(as_int(update.get("target_prompt_index")))
        elif kind not in BOOKKEEPING:
            yield Unknown(kind or "(no type)")

    def _chunk(self, kind: Kind, update: Json, meta: Json, record: Record, at: datetime | None) -> None:
        content = update.get("content")
        if kind == "user":
            kind = "system" if meta.get("hostTurn") else "user"
            if "promptIndex" in meta:
                self.prompt = as_int(meta["promptIndex"])
            elif kind == "user" and not (self.open and self.open.kind == kind):
                self.prompt += 1
        if not self.open or (self.open.kind, self.open.prompt) != (kind, self.prompt):
            self.open = _Step(kind, record, at, self.prompt)
            self.steps.append(self.open)
        text = content_text(content)
        self.open.pieces.append(text if as_dict(content).get("type", "text") == "text" else f"\n{text}\n")

    def _call(self, update: Json, record: Record, at: datetime | None) -> None:
        call_id = as_str(update.get("toolCallId"))
        if call_id not in self.calls or (update["sessionUpdate"] == "tool_call" and call_id in self.answered):
            self.answered.discard(call_id)
            # The first title is the tool's name, and later ones describe what it is doing.
            self.open = None
            self.calls[call_id] = {"name": update.get("title") or update.get("kind")}
            self.steps.append(_Step("tool", record, at, self.prompt, call=self.calls[call_id]))
        call = self.calls[call_id]
        call |= {name: value for name, value in update.items() if value is not None}
        if call.get("status") in ("completed", "failed") and call_id not in self.answered:
            self.answered.add(call_id)
            self.steps.append(_Step("tool_result", record, at, self.prompt, call=call))

    def _rewind(self, target: int) -> None:
        for step in self.steps:
            if isinstance(step, _Step) and step.prompt >= target:
                step.abandoned = True
        self.open = None
        self.prompt = target - 1

    def items(self) -> Iterator[Item]:
        for step in self.steps:
            if isinstance(step, Usage):
                yield step
            else:
                event = _event(step)
                event.record = step.record
                event.at = step.at
                event.abandoned = step.abandoned
                yield event


def _event(step: _Step) -> Event:
    call = step.call
    call_id = as_str(step.call.get("toolCallId"))
    if step.kind == "tool":
        event = tool_call(as_str(call.get("name")), call.get("rawInput"), call_id)
        paths = [as_str(location.get("path")) for location in dicts(call.get("locations"))]
        operation = OPERATIONS.get(as_str(call.get("kind")), "read")
        event.touches = event.touches or [Touch(path, operation) for path in paths if path]
        return event
    if step.kind == "tool_result":
        blocks = [as_dict(block).get("content", block) for block in as_list(call.get("content"))]
        text = content_text(blocks or call.get("content") or call.get("rawOutput"))
        failed = call.get("status") == "failed" or bool(as_dict(call.get("rawOutput")).get("exit_code"))
        return Event("tool_result", text, call_id=call_id, failed=failed)
    return Event(step.kind, "".join(step.pieces).strip(), label="injected" if step.kind == "system" else "")


def _usage(update: Json, at: datetime | None) -> Usage:
    counts = as_dict(update.get("usage"))
    cached = as_int(counts.get("cachedReadTokens"))
    prompt_id = as_str(update.get("prompt_id"))  # It is the same in a fork, and in a fork of that.
    return Usage(
        f"{prompt_id}/{at}" if prompt_id else "",
        at,
        "",
        input=max(0, as_int(counts.get("inputTokens")) - cached),
        output=as_int(counts.get("outputTokens")),
        cache_read=cached,
    )
