"""Messages made of typed blocks, and tool calls, in the spellings that many harnesses share."""

import re
from collections.abc import Iterator
from typing import Any

from conversations.provider.calls import call_text, patch_touches, shell_touches
from conversations.provider.items import Event, Kind, Operation, Touch
from conversations.provider.values import as_dict, as_list, as_str, loads

# By a word of the tool's name. The first that fits wins.
OPERATIONS: list[tuple[Operation, set[str]]] = [
    ("delete", {"delete", "remove"}),
    ("edit", {"edit", "edited", "replace", "patch", "insert"}),
    ("write", {"write", "create", "created"}),
    ("search", {"glob", "grep", "ripgrep", "search", "find", "ls", "list"}),
    ("read", {"read", "view"}),
]
PATH_ARGUMENTS = (
    "file_path",
    "filePath",
    "path",
    "paths",
    "absolute_path",
    "notebook_path",
    "target_file",
    "targetFile",
    "relativeWorkspacePath",
    "dir_path",
    "directory_path",
    "target_directory",
    "targetDirectory",
)
# Other tools have an argument named `command` too, so one of these must be a word of the tool's name.
SHELL_WORDS = {"bash", "sh", "zsh", "shell", "powershell", "terminal", "command", "cmd", "exec", "execute", "run"}
DIRECTORY_ARGUMENTS = ("cwd", "workdir", "working_directory", "workingDirectory", "directory", "dir_path")
NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
MEDIA = {"image", "input_image", "image_url", "document", "audio"}


def tool_call(name: str, arguments: object, call_id: str = "") -> Event:
    """A `tool` event with the files that it names. `arguments` may be a string that holds JSON."""
    if isinstance(arguments, str):
        arguments = as_dict(loads(arguments)) or arguments
    named = arguments if isinstance(arguments, dict) else {"input": arguments}
    words = {word.lower() for word in NAME_WORD.findall(name)}
    operation = next((operation for operation, names in OPERATIONS if names & words), None)
    touches = patch_touches(as_str(named.get("input") or named.get("patchText") or named.get("patch")))
    command = as_str(named.get("command") or named.get("cmd"))
    if operation and not name.startswith("mcp"):  # Another server's paths need not be this machine's.
        paths = [path for key in PATH_ARGUMENTS for path in as_list(named.get(key)) or [named.get(key)]]
        touches += [Touch(path, operation) for path in dict.fromkeys(map(as_str, paths)) if path]
    elif command:
        touches += shell_touches(command, as_str(named.get("cwd") or named.get("workdir")))
        arguments = {"command": command} | {key: value for key, value in named.items() if key not in ("command", "cmd")}
    event = Event("tool", call_text(arguments), tool=name, call_id=call_id, touches=touches)
    if command and words & SHELL_WORDS:
        event.command = command
        event.directory = next((as_str(named[key]) for key in DIRECTORY_ARGUMENTS if named.get(key)), "")
    return event


def content_text(content: object) -> str:
    """The text of a string, a block or a list of blocks. Pictures and the like are named, and their data left out."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(content_text, content)))
    if not isinstance(content, dict):
        return call_text(content)
    if as_str(content.get("type")) in MEDIA:
        return "[image]" if "image" in content["type"] else f"[{content['type']}]"
    return content["text"] if isinstance(content.get("text"), str) else call_text(content)


def block_events(content: object, speaker: Kind) -> Iterator[Event]:
    """Events for Anthropic-style content: a string, or `text`, `thinking`, `tool_use` and `tool_result` blocks."""
    for block in content if isinstance(content, list) else [content]:
        fields: dict[str, Any] = as_dict(block)
        kind = fields.get("type")
        if kind in ("thinking", "redacted_thinking"):
            yield Event("thinking", as_str(fields.get("thinking")))
        elif kind == "tool_use":
            yield tool_call(as_str(fields.get("name")), fields.get("input"), as_str(fields.get("id")))
        elif kind == "tool_result":
            call_id = as_str(fields.get("tool_use_id"))
            failed = bool(fields.get("is_error"))
            yield Event("tool_result", content_text(fields.get("content")), call_id=call_id, failed=failed)
        else:
            yield Event(speaker, content_text(block))
