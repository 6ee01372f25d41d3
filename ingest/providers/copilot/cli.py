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
    as_dict,
    as_str,
    content_text,
    dicts,
    moment,
    tool_call,
)
from ingest.providers.copilot.cli_usage import line_id, read_usage

BOOKKEEPING = re.compile(
    r"system\.message|(?:hook|permission|model)\.\w+|subagent\.(?:completed|configured|selected|deselected)"
    r"|assistant\.(?:turn_start|turn_end|intent|usage)|tool\.execution_(?:progress|partial_result)"
    r"|session\.(?:idle|warning|truncation|compaction_start|shutdown|auto_mode_resolved|usage_\w+|\w+_changed)"
)
NOTICES = ("session.error", "system.notification", "skill.invoked", "subagent.failed")
# A command that ran counts as a `success`, whatever its exit code.
BAD_EXIT = re.compile(r"<[^<>\n]{0,200} with exit code -?[1-9]\d*>\s*\Z")


def read_events(session_id: str, records: list[Record]) -> Iterator[Item]:
    # A file that was joined with a copy of itself has lines twice.
    distinct: dict[tuple[str, bytes], Record] = {}
    for record in records:
        distinct.setdefault((line_id(session_id, record), record.raw), record)
    log = _EventLog()
    for (name, _), record in distinct.items():
        line = record.data
        at = moment(line.get("timestamp"))
        agent = as_str(line.get("agentId")) or None
        items = log.items(as_str(line.get("type")), as_dict(line.get("data")), record, agent)
        for position, item in enumerate(items):
            if isinstance(item, Event):
                item.id = f"{name}/{position}"
                item.record = record
                item.cwd = log.cwd
            if isinstance(item, Event | Facts):
                item.at = at
                item.agent = agent
            yield item
    yield from read_usage(session_id, list(distinct.values()))


class _EventLog:
    def __init__(self) -> None:
        self.cwd = ""
        self.model = ""
        self.arguments: dict[str, dict[str, Any]] = {}  # of the calls that were shown, by id
        self.tasks: dict[str, str] = {}  # by sub-agent, until its first message repeats it

    def items(self, kind: str, data: dict[str, Any], record: Record, agent: str | None) -> Iterator[Item]:
        content = as_str(data.get("content"))
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = as_dict(data.get("context", data))
            self.cwd = as_str(context.get("cwd")) or self.cwd
            self.model = as_str(data.get("selectedModel")) or self.model
            yield Facts(project=self.cwd, branch=as_str(context.get("branch")))
        elif kind == "session.model_change":
            self.model = as_str(data.get("newModel"))
        elif kind == "user.message":
            yield from self._prompt(data, agent)
        elif kind == "assistant.message":
            yield from self._reply(data)
        elif kind == "assistant.reasoning":
            yield Event("thinking", content)
        elif kind == "tool.user_requested":
            yield from self._shell_escape(data)
        elif kind == "tool.execution_start":
            yield from self._call(data.get("toolName"), data)
        elif kind == "tool.execution_complete":
            yield _result(data)
        elif kind == "permission.completed":
            yield Event("user", as_str(as_dict(data.get("result")).get("feedback")), label="feedback")
        elif kind == "subagent.started":
            yield from self._task(data, agent)
        elif kind in ("session.compaction_complete", "session.task_complete"):
            yield Event("summary", as_str(data.get("summaryContent") or data.get("summary")))
        elif kind == "session.title_changed":
            yield Title(as_str(data.get("title")))
        elif kind == "session.info":
            if data.get("infoType") == "rewind":
                yield Event("system", as_str(data.get("message")), label="notice")
        elif kind == "abort":
            yield Event("system", "The turn was interrupted.", label="notice")
        elif kind in NOTICES:
            yield Event("system", content or as_str(data.get("message") or data.get("error")), label="notice")
        elif not BOOKKEEPING.fullmatch(kind):
            # News of the session is never conversation, so a new kind of it is counted but is no sign of drift.
            yield Unknown(kind, None if kind.startswith("session.") else record)

    def _prompt(self, data: dict[str, Any], agent: str | None) -> Iterator[Event]:
        content = as_str(data.get("content"))
        if agent and self.tasks.pop(agent, None) == content:
            return
        is_injected = agent or data.get("isAutopilotContinuation") or as_str(data.get("source")) not in ("", "user")
        yield Event("system", content, label="injected") if is_injected else Event("user", content)

    def _task(self, data: dict[str, Any], agent: str | None) -> Iterator[Item]:
        if agent:
            task = self.arguments.get(as_str(data.get("toolCallId")), {})
            self.tasks[agent] = as_str(task.get("prompt"))
            yield Event("system", self.tasks[agent], label="task")
            yield Title(as_str(task.get("description") or data.get("agentDisplayName")), agent=agent)

    def _reply(self, data: dict[str, Any]) -> Iterator[Item]:
        model = as_str(data.get("model")) or self.model
        yield Event("thinking", as_str(data.get("reasoningText")), model=model)
        yield Event("assistant", as_str(data.get("content")), model=model)
        for request in dicts(data.get("toolRequests")):
            yield from self._call(request.get("name"), request)

    def _shell_escape(self, call: dict[str, Any]) -> Iterator[Event]:
        arguments = as_dict(call.get("arguments"))
        if command := as_str(arguments.get("command")):
            self.arguments[as_str(call.get("toolCallId"))] = arguments
            yield Event("user", f"!{command}", label="command")
        else:
            yield from self._call(call.get("toolName"), call)

    def _call(self, name: object, call: dict[str, Any]) -> Iterator[Event]:
        call_id = as_str(call.get("toolCallId"))
        if not call_id or call_id not in self.arguments:
            self.arguments[call_id] = as_dict(call.get("arguments"))
            yield tool_call(as_str(name), call.get("arguments"), call_id)


def _result(data: dict[str, Any]) -> Event:
    text = content_text(as_dict(data.get("result")).get("content") or as_dict(data.get("error")).get("message"))
    has_bad_exit = as_dict(data.get("shellExecution")).get("exitCode") or BAD_EXIT.search(text)
    return Event(
        "tool_result",
        text,
        label="command output" if data.get("isUserRequested") else "",
        call_id=as_str(data.get("toolCallId")),
        failed=data.get("success") is False or bool(has_bad_exit),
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
            yield Unknown(f"history/{role}", record)
