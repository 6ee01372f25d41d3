"""Reads Anthropic-style messages: the CLI's, and those that the extension sent to the model."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Record,
    Touch,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_list,
    as_str,
    block_events,
    dicts,
    loads,
    moment,
    shell_touches,
    tool_call,
)

TYPED = re.compile(r"<(user_input|task|feedback|answer|user_message)(?: [^>]*)?>(.*?)</\1>", re.DOTALL)
TOOL_RESULT = re.compile(r"\[(\w+)[^\n]*\] Result:")
DENIED = "The user denied this operation"
FAILURES = (DENIED, "The tool execution failed", "Skipping tool ", "Command failed with exit code")
REPLIED_TO = ("attempt_completion", "ask_followup_question", "plan_mode_respond")
DIRECTORY = re.compile(r"^# Current Working Directory \((.+)\) Files", re.MULTILINE)
XML_TOOLS = (
    "read_file",
    "write_to_file",
    "replace_in_file",
    "execute_command",
    "search_files",
    "list_files",
    "list_code_definition_names",
    "browser_action",
    "use_mcp_tool",
    "access_mcp_resource",
    *REPLIED_TO,
)
XML_BLOCK = re.compile(rf"<(thinking|{'|'.join(XML_TOOLS)})>(.*?)</\1>", re.DOTALL)
XML_ARGUMENT = re.compile(r"<(\w+)>(.*?)</\1>", re.DOTALL)


def message_items(records: list[Record], *, is_cli: bool) -> Iterator[Item]:
    for record in records:
        message = as_dict(record.data)
        role = message.get("role")
        content = message.get("content")
        at = moment(message.get("ts"))
        model = as_str(as_dict(message.get("modelInfo")).get("id"))
        items: Iterator[Item]
        metadata = as_dict(message.get("metadata"))
        if metadata.get("displayOnly"):
            items = block_events(content, "system")
        elif metadata.get("kind") == "compaction_summary":
            items = block_events(content, "summary")
        elif role == "user" and is_cli:
            items = _cli_prompt_items(content, metadata)
        elif role == "user":
            items = _prompt_items(content, is_cli=False)
        elif role == "assistant":
            items = _cli_reply_events(content) if is_cli else _events_with_xml_calls(content)
        else:
            items = iter([Unknown(f"role {role}", record)])
        for item in items:
            yield replace(item, at=at, model=model, record=record) if isinstance(item, Event) else item
        if metrics := as_dict(message.get("metrics")):
            read = as_int(metrics.get("cacheReadTokens"))
            written = as_int(metrics.get("cacheWriteTokens"))
            yield Usage(
                record.key,
                at,
                model,
                input=max(as_int(metrics.get("inputTokens")) - read - written, 0),
                output=as_int(metrics.get("outputTokens")),
                cache_read=read,
                cache_write=written,
            )


def _cli_prompt_items(content: object, metadata: dict[str, Any]) -> Iterator[Item]:
    failed_calls = {as_str(block.get("tool_use_id")) for block in dicts(content) if _has_failed(block.get("content"))}
    # The CLI's own reminders have the user's role, and say that they span none of the user's turns.
    is_reminder = metadata.get("userRunSpan") == 0 or metadata.get("displayRole") == "system"
    for item in _prompt_items(content, is_cli=True, is_bare_typed=not is_reminder):
        if isinstance(item, Event) and item.call_id in failed_calls:
            item.failed = True
        yield item


def _has_failed(result: object) -> bool:
    """A result is one outcome, or a list with one for each command or file. A refusal has only an `error`."""
    outcomes = loads(result) if isinstance(result, str) else result
    return any(
        outcome.get("success") is False or outcome.keys() == {"error"}
        for outcome in dicts(as_list(outcomes) or [outcomes])
    )


def _cli_reply_events(content: object) -> Iterator[Event]:
    """The CLI's tools take several commands or files at once."""
    for block in as_list(content) or [content]:
        arguments = as_dict(as_dict(block).get("input"))
        for event in block_events(block, "assistant"):
            if event.tool == "run_commands":
                commands = as_list(arguments.get("commands")) or [arguments.get("commands")]
                event.command = "\n".join(filter(None, map(as_str, commands))) or event.command
                event.touches = shell_touches(event.command)
            elif event.tool == "read_files":
                paths = [as_str(as_dict(file).get("path", file)) for file in as_list(arguments.get("files"))]
                event.touches = [Touch(path, "read") for path in paths if path] or event.touches
            elif event.tool == "editor" and (path := as_str(arguments.get("path"))):
                event.touches = [Touch(path, "edit")]
            yield event


def _prompt_items(content: object, *, is_cli: bool, is_bare_typed: bool = False) -> Iterator[Item]:
    """The extension wraps all that was typed in tags. In the CLI, bare text was typed too."""
    answered_tool = ""
    for event in block_events(content, "user"):
        text = event.text
        if event.kind != "user":
            yield replace(event, failed=True) if event.kind == "tool_result" and text.startswith(FAILURES) else event
            continue
        if text.startswith("<environment_details>"):
            if directory := DIRECTORY.search(text):
                yield Facts(project=directory[1])
            yield Event("system", text, label="context")
            continue
        if not is_cli and (header := TOOL_RESULT.match(text)):
            answered_tool = header[1]
            text = text[header.end() :].strip()
        # A file that was read may hold such tags too, but feedback on a call is announced.
        may_be_typed = not answered_tool or answered_tool in REPLIED_TO or text.startswith("The user ")
        if may_be_typed and (typed := TYPED.findall(text)):
            yield from (Event("user", prompt.strip()) for _, prompt in typed)
            rest = TYPED.sub("", text).strip()
            if answered_tool and rest.startswith(DENIED):
                yield Event("tool_result", rest, failed=True)
            else:
                yield Event("system", rest, label="context")
        elif answered_tool:
            yield Event("tool_result", text, failed=text.startswith(FAILURES))
        else:
            yield event if is_bare_typed else Event("system", text, label="context")


def _events_with_xml_calls(content: object) -> Iterator[Event]:
    for event in block_events(content, "assistant"):
        if event.kind != "assistant":
            yield event
            continue
        start = 0
        for block in XML_BLOCK.finditer(event.text):
            yield Event("assistant", event.text[start : block.start()].strip())
            yield _xml_event(block[1], block[2])
            start = block.end()
        yield Event("assistant", event.text[start:].strip())


def _xml_event(name: str, body: str) -> Event:
    if name == "thinking":
        return Event("thinking", body.strip())
    arguments = {argument: value.strip() for argument, value in XML_ARGUMENT.findall(body)}
    if name in REPLIED_TO:
        return Event("assistant", next(iter(arguments.values()), body))
    return tool_call(name, arguments)
