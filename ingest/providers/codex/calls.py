"""Codex's tool calls and their outputs."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from conversations.provider import (
    Event,
    Operation,
    Touch,
    as_dict,
    as_list,
    as_str,
    call_text,
    dicts,
    loads,
    patch_touches,
    shell_touches,
)

Json = dict[str, Any]

OUTPUT_HEADER = re.compile(
    r"(?:(?:Command|Chunk ID|Wall time|Exit code|Original token count|Total output lines|Process (?:exited|running))"
    r".*\n)+Output:\n"
)
EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
RUNNING = re.compile(r"^Process running with session ID (\S+)", re.MULTILINE)
# How an output without a header begins, if the harness could not do as it was asked.
FAILURE = re.compile(
    r"[\w/-]+(?: \w+)? (?:failed(?::| for |\n|$)|rejected\b|error: |is unavailable\b)"
    r"|failed (?:to|in sandbox)\b|unable to |unsupported (?:call|custom tool call)|invalid agent id|err: "
    r"|rejected by user|approval policy is |command timed out"
)
# These say nothing of how the command ended.
INCONCLUSIVE = ("write_stdin failed", "aborted")
NOT_DONE = ("failed", "declined")
CHANGES: dict[str, Operation] = {"add": "write", "delete": "delete", "update": "edit"}
# Arguments that only tune how the harness waits for a command.
UNINTERESTING = {"yield_time_ms", "max_output_tokens", "timeout_ms"}


def content_text(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, map(block_text, dicts(content))))


def block_text(block: Json) -> str:
    return "[image]" if "image" in as_str(block.get("type")).lower() else as_str(block.get("text"))


def call(item: Json) -> Event:
    kind = as_str(item.get("type"))
    call_id = as_str(item.get("call_id"))
    name = as_str(item.get("name")) or kind.removesuffix("_call")
    if namespace := as_str(item.get("namespace")):
        name = f"{namespace.rstrip('_')}__{name}"
    arguments = next((item[key] for key in ("arguments", "input", "action", "revised_prompt") if key in item), None)
    if kind == "function_call" and isinstance(arguments, str):
        arguments = as_dict(loads(arguments)) or arguments
    event = Event("tool", "", id=f"call/{call_id}" if call_id else None, tool=name, call_id=call_id)
    if isinstance(arguments, dict):
        arguments = {key: value for key, value in arguments.items() if key not in UNINTERESTING}
        if command := _command(arguments.pop("cmd", None) or arguments.get("command")):
            event.directory = as_str(arguments.get("workdir") or arguments.get("working_directory"))
            event.touches = shell_touches(command, event.directory)
            event.command = "" if command.startswith("apply_patch") else command
            arguments = {"command": command} | {key: value for key, value in arguments.items() if key != "command"}
        elif name == "view_image" and (path := as_str(arguments.get("path"))):
            event.touches = [Touch(path, "read")]
        elif name == "write_stdin":
            event.process = str(arguments.get("session_id", ""))
        elif name == "apply_patch":
            arguments = as_str(arguments.get("input")) or arguments
    if isinstance(arguments, str) and name != "exec":
        event.touches = patch_touches(arguments)
    event.text = call_text(arguments)
    return event


def _command(value: object) -> str:
    if isinstance(value, str):
        return value
    words = [as_str(word) for word in as_list(value)]
    if len(words) == 3 and words[1] in ("-c", "-lc"):
        return words[2]
    return "\n".join(words) if words[:1] == ["apply_patch"] else shlex.join(words)


def output(item: Json) -> Event:
    call_id = as_str(item.get("call_id"))
    value = item.get("output")
    text = content_text(value.get("content") if isinstance(value, dict) else value)
    failed = bool(FAILURE.match(text)) or as_dict(value).get("success") is False
    unfinished = text.startswith(INCONCLUSIVE)
    process = ""
    if text.startswith('{"output"') and (wrapped := as_dict(loads(text))):
        text = as_str(wrapped.get("output"))
        failed = bool(as_dict(wrapped.get("metadata")).get("exit_code"))
    elif header := OUTPUT_HEADER.match(text):
        code = EXIT_CODE.search(header[0])
        failed = bool(code and code[1] != "0")
        if running := RUNNING.search(header[0]):
            unfinished = True
            process = running[1]
        text = text[header.end() :] + (f"\n[exit code {code[1]}]" if code and failed else "")
    return Event(
        "tool_result",
        text,
        id=f"result/{call_id}" if call_id else None,
        call_id=call_id,
        failed=failed,
        unfinished=unfinished,
        process=process,
    )


def failed_call(event: Json) -> str:
    """Returns the id of the call that the interface showed as failed or declined. Its output may not say so."""
    if event.get("type") == "mcp_tool_call_end":
        result = as_dict(event.get("result"))
        has_failed = "Err" in result or as_dict(result.get("Ok")).get("isError")
        return as_str(event.get("call_id")) if has_failed else ""
    item = as_dict(event.get("item"))
    return as_str(item.get("id")) if item.get("status") in NOT_DONE else ""


def inside_script(item: Json) -> Iterator[Event]:
    """The commands and changes of an `exec` call, whose own input is JavaScript."""
    if item.get("type") == "CommandExecution":
        command = _command(item.get("command"))
        directory = unquote(as_str(item.get("cwd")).removeprefix("file://"))
        call_id = as_str(item.get("id")) or "inside a script"
        event = Event("tool", f"command: {command}", tool="exec_command", call_id=call_id, command=command)
        event.directory = directory
        event.touches = shell_touches(command, directory)
        yield event
        failed = bool(item.get("exit_code")) or item.get("status") in NOT_DONE
        if failed or item.get("exit_code") is not None:
            # The script's own result has the text.
            yield Event("tool_result", "", call_id=call_id, failed=failed)
    elif item.get("status") not in NOT_DONE:
        touches = []
        for path, change in as_dict(item.get("changes")).items():
            change = as_dict(change)
            operation = CHANGES.get(as_str(change.get("type")) or next(iter(change), ""), "edit")
            moved = as_str(change.get("move_path"))
            touches += [Touch(path, "delete"), Touch(moved, "write")] if moved else [Touch(path, operation)]
        text = "\n".join(f"{operation}: {posixpath.normpath(path)}" for path, operation in touches)
        yield Event("tool", text, tool="apply_patch", touches=touches)
