"""Reads `ui_messages.json`: a task as the extension showed it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from conversations.provider import (
    Event,
    Item,
    Kind,
    Record,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_str,
    loads,
    moment,
    tool_call,
)

KINDS: dict[str, Kind] = {
    **dict.fromkeys(["task", "user_feedback"], "user"),
    **dict.fromkeys(["text", "completion_result"], "assistant"),
    **dict.fromkeys(["command_output", "mcp_server_response", "browser_action_result"], "tool_result"),
    **dict.fromkeys(["error", "api_req_failed", "diff_error", "clineignore_error", "mistake_limit_reached"], "system"),
    **dict.fromkeys(["user_feedback_diff", "info", "mcp_notification", "new_task", "report_bug"], "system"),
    **dict.fromkeys(["condense", "summarize_task"], "summary"),
    "reasoning": "thinking",
}
QUESTIONS = {"followup": "question", "plan_mode_respond": "response", "act_mode_respond": "response"}
CALLS = {"tool", "use_mcp_server", "browser_action", "browser_action_launch"}
BOOKKEEPING = {
    "api_req_finished",
    "api_req_retried",
    "checkpoint_created",
    "resume_task",
    "resume_completed_task",
    "mcp_server_request_started",
    "shell_integration_warning",
    "auto_approval_max_req_reached",
    "task_progress",
    "load_mcp_documentation",
    "error_retry",
    "deleted_api_reqs",
}
READING_TOOLS = {"readFile", "listFilesTopLevel", "listFilesRecursive", "listCodeDefinitionNames", "searchFiles"}
FLAGS = re.compile(r"(REQ_APP|HAS_CHANGES)$")  # The extension appends these for its own display.


def screen_items(records: list[Record]) -> Iterator[Item]:
    model = ""
    for position, record in enumerate(records):
        entry = as_dict(record.data)
        kind = as_str(entry.get("say") or entry.get("ask"))
        text = FLAGS.sub("", as_str(entry.get("text")))
        at = moment(entry.get("ts"))
        model = as_str(as_dict(entry.get("modelInfo")).get("modelId")) or model
        if kind == "api_req_started":
            yield from _usage(record.key, at, model, as_dict(loads(text)))
        elif kind in KINDS or kind in QUESTIONS or kind in CALLS or kind == "command":
            for event in _events("task" if kind == "text" and position == 0 else kind, text):
                yield replace(event, at=at, model="" if event.kind == "user" else model, record=record)
        elif kind not in BOOKKEEPING:
            yield Unknown(kind or "an entry without `say` or `ask`", record)


def _usage(key: str, at: datetime | None, model: str, counts: dict[str, Any]) -> Iterator[Usage]:
    sent, received, read, written = (
        as_int(counts.get(name)) for name in ("tokensIn", "tokensOut", "cacheReads", "cacheWrites")
    )
    if sent or received or read or written:
        yield Usage(key, at, model, input=sent, output=received, cache_read=read, cache_write=written)


def _events(kind: str, text: str) -> Iterator[Event]:
    if kind in KINDS:
        yield Event(KINDS[kind], text)
    elif kind == "command":
        yield tool_call("execute_command", {"command": text})
    elif kind in QUESTIONS:
        fields = as_dict(loads(text))
        yield Event("assistant", as_str(fields.get(QUESTIONS[kind])) if fields else text)
    else:
        arguments = as_dict(loads(text))
        arguments.pop("operationIsLocatedInWorkspace", None)
        name = as_str(arguments.pop("tool", "")) or kind
        found = as_str(arguments.pop("content", "")) if name in READING_TOOLS else ""
        yield tool_call("deleteFile" if name == "fileDeleted" else name, arguments or text)
        if name != "readFile":  # Its `content` is only the file's path again.
            yield Event("tool_result", found)
