"""The Copilot CLI's event log, and the JSON history that came before it."""

import re
from collections.abc import Iterator
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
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
    tool_call,
)

BOOKKEEPING = re.compile(
    r"system\.message|abort|(?:hook|permission)\.\w+|subagent\.(?:completed|selected|deselected)"
    r"|assistant\.(?:turn_start|turn_end|intent|usage)|tool\.(?:user_requested|execution_(?:progress|partial_result))"
    r"|session\.(?:info|idle|warning|truncation|compaction_start|usage_info|(?:mode|plan|workspace_file)_changed)"
)
NOTICES = ("session.error", "system.notification", "skill.invoked", "subagent.failed")


def read_events(session_id: str, records: list[Record]) -> Iterator[Item]:
    log = _EventLog(session_id)
    for record in records:
        line = record.data
        at = moment(line.get("timestamp"))
        agent = as_str(line.get("agentId")) or None
        for item in log.items(as_str(line.get("type")), as_dict(line.get("data")), record, agent):
            if isinstance(item, Event):
                item.record = record
                item.cwd = log.cwd
            if isinstance(item, Event | Usage | Facts):
                item.at = at
                item.agent = agent
            yield item
    yield from log.totals.values()


class _EventLog:
    def __init__(self, session_id: str) -> None:
        self.session_id = session_id
        self.cwd = self.model = ""
        self.arguments: dict[str, dict[str, Any]] = {}  # of the calls that were shown, by id
        self.counts_output = False
        self.totals: dict[str, Usage] = {}

    def items(self, kind: str, data: dict[str, Any], record: Record, agent: str | None) -> Iterator[Item]:
        content = as_str(data.get("content"))
        call_id = as_str(data.get("toolCallId"))
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = as_dict(data.get("context", data))
            self.cwd = as_str(context.get("cwd")) or self.cwd
            self.model = as_str(data.get("selectedModel")) or self.model
            yield Facts(project=self.cwd, branch=as_str(context.get("branch")))
        elif kind == "session.model_change":
            self.model = as_str(data.get("newModel"))
        elif kind == "user.message":
            is_injected = agent or as_str(data.get("source")) not in ("", "user")
            yield Event("system", content, label="injected") if is_injected else Event("user", content)
        elif kind == "assistant.message":
            yield from self._reply(data, record)
        elif kind == "assistant.reasoning":
            yield Event("thinking", content)
        elif kind == "tool.execution_start":
            yield from self._call(data.get("toolName"), data)
        elif kind == "tool.execution_complete":
            text = content_text(as_dict(data.get("result")).get("content") or as_dict(data.get("error")).get("message"))
            yield Event("tool_result", text, call_id=call_id, failed=data.get("success") is False)
        elif kind == "subagent.started":
            if agent:
                task = self.arguments.get(call_id, {})
                yield Event("system", as_str(task.get("prompt")), label="task")
                yield Title(as_str(task.get("description") or data.get("agentDisplayName")), agent=agent)
        elif kind in ("session.compaction_complete", "session.task_complete"):
            yield Event("summary", as_str(data.get("summaryContent") or data.get("summary")))
        elif kind == "session.title_changed":
            yield Title(as_str(data.get("title")))
        elif kind == "session.shutdown":
            self._note_totals(data, record)
        elif kind in NOTICES:
            yield Event("system", content or as_str(data.get("message") or data.get("error")), label="notice")
        elif not BOOKKEEPING.fullmatch(kind):
            yield Unknown(kind)

    def _reply(self, data: dict[str, Any], record: Record) -> Iterator[Item]:
        model = as_str(data.get("model")) or self.model
        yield Event("thinking", as_str(data.get("reasoningText")), model=model)
        yield Event("assistant", as_str(data.get("content")), model=model)
        for request in dicts(data.get("toolRequests")):
            yield from self._call(request.get("name"), request)
        if output := as_int(data.get("outputTokens")):
            self.counts_output = True
            yield Usage(f"{self.session_id}/{as_str(data.get('messageId')) or record.key}", None, model, output=output)

    def _call(self, name: object, call: dict[str, Any]) -> Iterator[Event]:
        call_id = as_str(call.get("toolCallId"))
        if not call_id or call_id not in self.arguments:
            self.arguments[call_id] = as_dict(call.get("arguments"))
            yield tool_call(as_str(name), call.get("arguments"), call_id)

    def _note_totals(self, data: dict[str, Any], record: Record) -> None:
        """Totals run from `sessionStartTime`, so a later shutdown with the same start replaces an earlier one."""
        for model, metrics in as_dict(data.get("modelMetrics")).items():
            counts = as_dict(as_dict(metrics).get("usage"))
            read = as_int(counts.get("cacheReadTokens"))
            written = as_int(counts.get("cacheWriteTokens"))
            key = f"{self.session_id}/{data.get('sessionStartTime', record.key)}/{model}"
            self.totals[key] = Usage(
                key,
                moment(record.data.get("timestamp")),
                model,
                input=max(as_int(counts.get("inputTokens")) - read - written, 0),
                output=0 if self.counts_output else as_int(counts.get("outputTokens")),
                cache_read=read,
                cache_write=written,
            )


def read_history(session_id: str, records: list[Record]) -> Iterator[Item]:
    for record in records:
        message = record.data
        role = as_str(message.get("role"))
        text = content_text(message.get("content"))
        if not record.key:
            yield Facts(at=moment(message.get("startTime")), model=as_str(message.get("selectedModel")))
        elif role == "user":
            typed = re.sub(r"<(current_datetime|reminder)>.*?</\1>", "", text, flags=re.DOTALL)
            yield Event("user", typed.strip(), record=record)
        elif role == "assistant":
            yield Event("assistant", text, record=record)
            for call in dicts(message.get("tool_calls")):
                function = as_dict(call.get("function"))
                event = tool_call(as_str(function.get("name")), function.get("arguments"), as_str(call.get("id")))
                event.record = record
                yield event
        elif role == "tool":
            yield Event("tool_result", text, call_id=as_str(message.get("tool_call_id")), record=record)
        elif role != "system":
            yield Unknown(f"history/{role}")
