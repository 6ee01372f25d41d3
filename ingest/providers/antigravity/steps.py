"""Reads what Antigravity wraps in the text of a step: prompts, calls, results and notices."""

import re
from collections.abc import Iterator
from typing import Any

from conversations.provider import Event, Touch, as_dict, as_str, file_path, loads, tool_call

Json = dict[str, Any]

SUBAGENTS_CREATED = "Created the following subagents:"
SUBAGENT_ID = re.compile(r'"conversationId":\s*"([\w-]+)"')
WORKSPACE = re.compile(r'"workspaceUris":\s*\[\s*"([^"]+)"')
REQUEST = re.compile(r"<USER_REQUEST>(?P<text>.*)</USER_REQUEST>", re.DOTALL)
MODEL_CHANGE = re.compile(r"changed setting `Model Selection` from [^\n]{1,80}? to ([^\n]{1,80}?)\.(?:\s|$)")
NOTICE = re.compile(r"^<(SYSTEM_MESSAGE|EPHEMERAL_MESSAGE)>(?P<text>.*)</\1>", re.DOTALL | re.MULTILINE)
TIMES = re.compile(r"\A(?:(?:Created|Completed) At: .*\n?)+")
# Antigravity indents its own lines in a command's result, and with them the first line of the output.
OWN_INDENT = re.compile(r"^\t{3,4}", re.MULTILINE)
FAILURE = re.compile(
    r"The command failed with exit code|(?:The c|C)ommand exited with code -?[1-9]"
    r"|Encountered error in step execution|Error invalid tool call"
)
FAILED_STATUSES = ("ERROR", "CANCELED", "CANCELLED")
BACKGROUND_TASK = re.compile(r"background task with task id: (\S+)")
# By the names that `tool_call` knows.
ARGUMENT_NAMES = {
    "CommandLine": "command",
    "Cwd": "cwd",
    "AbsolutePath": "path",
    "TargetFile": "path",
    "DirectoryPath": "path",
    "SearchPath": "path",
    "SearchDirectory": "path",
    "TargetContent": "old_string",
    "ReplacementContent": "new_string",
}
INTERFACE_ARGUMENTS = ("toolAction", "toolSummary", "WaitMsBeforeAsync")


def text_of(step: Json) -> str:
    """A step's text, without the times that head it."""
    return TIMES.sub("", as_str(step.get("content"))).strip() or as_str(step.get("error"))


def subagents_in(step: Json) -> list[str]:
    text = text_of(step)
    return SUBAGENT_ID.findall(text) if text.startswith(SUBAGENTS_CREATED) else []


def workspace_in(step: Json) -> str:
    """The workspace that a step handed to its sub-agents."""
    workspace = WORKSPACE.search(text_of(step)) if subagents_in(step) else None
    return file_path(workspace[1]) if workspace else ""


def typed_text(content: str) -> str:
    if request := REQUEST.search(content):
        return request["text"].strip()
    return content.removeprefix("<USER_REQUEST>").strip()  # The end of a long prompt may have been cut off.


def chosen_model(content: str) -> str:
    change = MODEL_CHANGE.search(content.rpartition("</USER_REQUEST>")[2])
    return change[1] if change else ""


def notice_text(step: Json) -> str:
    notice = NOTICE.search(text_of(step))
    return notice["text"].strip() if notice else text_of(step)


def call(request: Json, call_id: str, is_encoded: bool) -> Event:
    """The short transcript writes each argument as JSON inside a string, which `is_encoded` says."""
    arguments = dict(_arguments(as_dict(request.get("args")), is_encoded))
    event = tool_call(as_str(request.get("name")), arguments, call_id)
    event.touches = [Touch(file_path(touch.path), touch.operation) for touch in event.touches]
    return event


def _arguments(arguments: Json, is_encoded: bool) -> Iterator[tuple[str, object]]:
    for name, value in arguments.items():
        if name not in INTERFACE_ARGUMENTS:
            yield ARGUMENT_NAMES.get(name, name), _decoded(value) if is_encoded else value


def _decoded(value: object) -> object:
    if not isinstance(value, str) or not value.startswith(('"', "[", "{")):
        return value
    decoded = loads(value)
    if decoded is None:
        decoded = loads(f'{value}"')  # A long string is cut short, and so lacks its closing quote.
    return value if decoded is None else decoded


def result(step: Json, call_id: str) -> Event:
    text = text_of(step)
    if text.startswith("The command "):
        text = OWN_INDENT.sub("", text)
    is_error = step.get("type") == "ERROR_MESSAGE" or step.get("status") in FAILED_STATUSES
    event = Event("tool_result", text, call_id=call_id, failed=is_error or bool(FAILURE.match(text)))
    if step.get("status") == "RUNNING":
        task = BACKGROUND_TASK.search(text)
        event.unfinished = True
        event.process = task[1] if task else ""
    return event
