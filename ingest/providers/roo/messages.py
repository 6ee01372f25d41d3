"""Reads `api_conversation_history.json`: what was sent to the model, with native calls or with calls in XML."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from conversations.provider import (
    Event,
    Item,
    Record,
    Touch,
    Unknown,
    as_dict,
    as_list,
    as_str,
    block_events,
    content_text,
    dicts,
    loads,
    moment,
    tool_call,
)

ENVIRONMENT = "<environment_details>"
TYPED = re.compile(r"<(task|feedback|answer|user_message)>(.*?)(?:</\1>|\Z)", re.DOTALL)
# The person reads these calls as replies, and their results are the person's answers.
REPLIES = {"attempt_completion": "result", "ask_followup_question": "question"}
XML_TOOLS = (
    "access_mcp_resource",
    "apply_diff",
    "browser_action",
    "codebase_search",
    "delete_file",
    "edit_file",
    "execute_command",
    "fetch_instructions",
    "insert_content",
    "list_code_definition_names",
    "list_files",
    "new_task",
    "read_file",
    "run_slash_command",
    "search_and_replace",
    "search_files",
    "switch_mode",
    "update_todo_list",
    "use_mcp_tool",
    "write_to_file",
    *REPLIES,
)
XML_CALL = re.compile(rf"<({'|'.join(XML_TOOLS)})>(.*?)(?:</\1>|\Z)", re.DOTALL)
XML_ARGUMENT = re.compile(r"<(\w+)>(.*?)(?:</\1>|\Z)", re.DOTALL)
XML_PATH = re.compile(r"<path>([^<]+)</path>")
XML_RESULT = re.compile(r"\[(\w+)[^\n]*\] Result:")
FAILURE = re.compile(
    r'\{"status":"(?:error|denied)"'
    r"|The user denied this operation|The tool execution failed|Skipping tool |Task was interrupted before"
    r"|Command executed [^\n]*(?:execution was not successful|Exit code: -?[1-9]|terminated by signal)"
    r"|File: [^\n]*\nError: |File not found: |File already exists: |Failed to |(?:[^\n]*\n\n)?<error_details>"
)
STILL_RUNNING = "Command is still running"


def environment(message: dict[str, Any]) -> str:
    """Returns the description of the editor that the extension adds to a request."""
    texts = [as_str(block.get("text")) for block in dicts(message.get("content"))]
    return next((text for text in texts if text.startswith(ENVIRONMENT)), "") if message.get("role") == "user" else ""


def message_items(record: Record) -> Iterator[Item]:
    message = as_dict(record.data)
    content = message.get("content")
    if message.get("type") == "reasoning" or message.get("isTruncationMarker"):
        return
    if message.get("isSummary"):
        events = iter([Event("summary", content_text(content))])
    elif message.get("role") == "user":
        events = _request_events(content)
    elif message.get("role") == "assistant":
        events = _reply_events(content)
    else:
        yield Unknown(f"role {message.get('role')}", record)
        return
    for event in events:
        yield replace(event, at=moment(message.get("ts")), record=record)


def _request_events(content: object) -> Iterator[Event]:
    """The result of a call in XML is a heading, in a block of its own or not, and then the text."""
    answered_tool = ""
    for event in block_events(content, "user"):
        text = event.text
        if event.kind == "tool_result":
            yield from _answer(event)
            continue
        if heading := XML_RESULT.match(text):
            answered_tool = heading[1]
            text = text[heading.end() :].strip()
        if not text or text.startswith(ENVIRONMENT):
            continue
        if answered_tool and answered_tool not in REPLIES:
            yield from _answer(Event("tool_result", text))
        elif typed := TYPED.findall(text):
            yield from (Event("user", prompt.strip()) for _, prompt in typed)
        else:
            yield Event("system", text, label="context")
        answered_tool = ""


def _answer(result: Event) -> Iterator[Event]:
    text = result.text
    if typed := TYPED.match(text):
        yield Event("user", typed[2].strip())
        return
    failed = result.failed or bool(FAILURE.match(text))
    yield replace(result, failed=failed, unfinished=text.startswith(STILL_RUNNING))
    if text.startswith('{"status":'):
        yield Event("user", as_str(as_dict(loads(text)).get("feedback")))


def _reply_events(content: object) -> Iterator[Event]:
    for block in as_list(content) or [content]:
        fields = as_dict(block)
        if fields.get("type") == "tool_use":
            yield _call(as_str(fields.get("name")), as_dict(fields.get("input")), as_str(fields.get("id")))
        elif fields.get("type") in ("reasoning", "thinking"):
            yield Event("thinking", as_str(fields.get("text") or fields.get("thinking")))
        elif fields.get("type") in ("text", None):
            yield from _text_and_xml_calls(content_text(block))


def _text_and_xml_calls(text: str) -> Iterator[Event]:
    start = 0
    for call in XML_CALL.finditer(text):
        yield Event("assistant", text[start : call.start()].strip())
        yield _call(call[1], {name: value.strip() for name, value in XML_ARGUMENT.findall(call[2])})
        start = call.end()
    yield Event("assistant", text[start:].strip())


def _call(name: str, arguments: dict[str, Any], call_id: str = "") -> Event:
    if name in REPLIES:
        return Event("assistant", as_str(arguments.get(REPLIES[name])))
    event = tool_call(name, arguments, call_id)
    if name in ("read_file", "apply_diff"):  # Each can take several files, in one of two ways.
        paths = [as_str(file.get("path")) for file in [arguments, *dicts(arguments.get("files"))]]
        paths += XML_PATH.findall(as_str(arguments.get("args")))
        event.touches = [Touch(path, "read" if name == "read_file" else "edit") for path in paths if path]
    return event
