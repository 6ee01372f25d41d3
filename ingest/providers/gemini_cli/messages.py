"""What one Gemini CLI message says."""

import re
from collections.abc import Iterator
from typing import Any

from conversations.provider import (
    Event,
    Item,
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

INJECTED = ("<session_context>", "<hook_context>")
# A hook's text goes before the first prompt, or after a tool's output. Its own angle brackets are escaped.
HOOK_CONTEXT = re.compile(r"<hook_context>[^<]*</hook_context>")
REFERENCED_FILES = "--- Content from referenced files ---"
NOTICES = {"info", "warning", "error"}
# What the harness writes in the user's name, and in the model's.
NUDGES = ("[System: You ", "System: Potential loop detected", "System: Please continue")
SNAPSHOT_REPLY = "Got it. Thanks for the additional context!"
CANNED_REPLIES = (SNAPSHOT_REPLY, "[The previous response was interrupted before it completed.]")
SHELL_ESCAPE = re.compile(
    r"I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the following result:\n```\n(.*)```\s*",
    re.DOTALL,
)
MID_TURN_PROMPT = re.compile(r"User steering update:\n<user_input>\n(.*)\n</user_input>", re.DOTALL)
OUTPUT_FRAME = re.compile(r"<untrusted_context[^>]*>\n(.*)\n</untrusted_context>", re.DOTALL)
SHELL = "run_shell_command"
# A command has the status `success` however it ends. Only the last lines of its output tell.
BAD_ENDING = re.compile(
    r"^(?:Exit Code: -?[1-9]\d*|Signal: (?!\(none\)).+)(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*\Z",
    re.MULTILINE,
)
NOT_COMPLETED = ("Command was cancelled", "Command was automatically cancelled", "Command rejected")
IN_BACKGROUND = ("Command moved to background", "Command is running in background")


def message_items(message: dict[str, Any], usage_id: str) -> Iterator[Item]:
    kind = as_str(message.get("type"))
    if kind == "user":
        yield from _prompt(message)
        yield from _results(message.get("content"))
    elif kind == "gemini":
        yield from _reply(message)
        if tokens := as_dict(message.get("tokens")):
            cached = as_int(tokens.get("cached"))
            yield Usage(
                usage_id,
                moment(message.get("timestamp")),
                as_str(message.get("model")),
                input=max(0, as_int(tokens.get("input")) - cached) + as_int(tokens.get("tool")),
                output=as_int(tokens.get("output")) + as_int(tokens.get("thoughts")),
                cache_read=cached,
            )
    elif kind in NOTICES:
        yield Event("system", shown_text(message), label=kind)
    else:
        yield Unknown(f"message/{kind}")


def shown_text(message: dict[str, Any]) -> str:
    return "".join(_texts(message))


def is_snapshot(message: dict[str, Any]) -> bool:
    text = shown_text(message).strip()
    return message.get("type") == "user" and text.startswith("<") and text.endswith("</state_snapshot>")


def gist(message: dict[str, Any]) -> str:
    """Returns what a message has in common with the copy that a compaction makes of it."""
    parts = _parts(message.get("content"))
    calls = dicts(message.get("toolCalls")) or dicts([part.get("functionCall") for part in parts])
    answers = dicts([part.get("functionResponse") for part in parts])
    text = "".join(_texts({"content": parts}))
    return repr([message.get("type"), "".join(text.split()), [tool.get("name") for tool in (*calls, *answers)]])


def _parts(content: object) -> list[dict[str, Any]]:
    return [{"text": part} if isinstance(part, str) else as_dict(part) for part in as_list(content) or [content]]


def _texts(message: dict[str, Any]) -> Iterator[str]:
    for part in _parts(message.get("displayContent") or message.get("content")):
        if media := as_dict(part.get("inlineData") or part.get("fileData")):
            yield f"[{as_str(media.get('mimeType')).partition('/')[0] or 'file'}]"
        elif (text := as_str(part.get("text"))) and not part.get("thought"):
            yield text


def _prompt(message: dict[str, Any]) -> Iterator[Event]:
    texts = [piece for text in _texts(message) for piece in _split_after_hook_context(text)]
    typed, _, files = "\n".join(text for text in texts if not _is_injected(text)).partition(REFERENCED_FILES)
    yield from _typed(typed.strip())
    for context in filter(None, [*filter(_is_injected, texts), files.strip()]):
        yield Event("system", context, label="context")


def _split_after_hook_context(text: str) -> list[str]:
    context = HOOK_CONTEXT.match(text)
    return [context[0], text[context.end() :]] if context else [text]


def _typed(text: str) -> Iterator[Event]:
    if escape := SHELL_ESCAPE.fullmatch(text):
        yield Event("user", f"!{escape[1]}", label="command")
        yield Event("system", escape[2].strip(), label="command output")
    elif steering := MID_TURN_PROMPT.match(text):
        yield Event("user", steering[1])
    elif text.startswith(NUDGES):
        yield Event("system", text, label="notice")
    else:
        yield Event("user", text)


def _is_injected(text: str) -> bool:
    return text.lstrip().startswith(INJECTED)


def _reply(message: dict[str, Any]) -> Iterator[Event]:
    parts = _parts(message.get("content"))
    thoughts = [
        "\n".join(filter(None, [as_str(thought.get("subject")), as_str(thought.get("description"))]))
        for thought in dicts(message.get("thoughts"))
    ]
    for text in thoughts or [as_str(part.get("text")) for part in parts if part.get("thought")]:
        yield Event("thinking", text)
    reply = shown_text(message)
    yield Event("system", reply, label="notice") if reply in CANNED_REPLIES else Event("assistant", reply)
    for call in dicts(message.get("toolCalls")) or dicts([part.get("functionCall") for part in parts]):
        yield from _call(call)


def _call(call: dict[str, Any]) -> Iterator[Event]:
    name = as_str(call.get("name"))
    call_id = as_str(call.get("id"))
    event = tool_call(name, call.get("args"), call_id)
    if name == "read_many_files":
        included = map(as_str, as_list(as_dict(call.get("args")).get("include")))
        event.touches = [*event.touches, *(Touch(path, "read") for path in included if path)]
    yield event
    results = list(_results(call.get("result")))
    failed = call.get("status") in ("error", "cancelled") or any(result.failed for result in results)
    text = "\n".join(result.text for result in results) or as_str(call.get("resultDisplay"))
    if text or failed:
        unfinished = any(result.unfinished for result in results)
        ended = moment(call.get("timestamp"))
        yield Event("tool_result", text, ended, call_id=call_id, failed=failed, unfinished=unfinished)


def _results(content: object) -> Iterator[Event]:
    for answer in dicts([part.get("functionResponse") for part in _parts(content)]):
        response = as_dict(answer.get("response"))
        text = content_text(response.get("error") or response.get("output", response))
        output, separator, added = text.rpartition("\n\n<hook_context>")
        hook_context = separator + added if HOOK_CONTEXT.fullmatch(separator.lstrip() + added) else ""
        if hook_context:
            text = output
        if framed := OUTPUT_FRAME.fullmatch(text):
            text = framed[1]
        result = Event("tool_result", text, call_id=as_str(answer.get("id")), failed=bool(response.get("error")))
        if answer.get("name") == SHELL:
            result.failed = result.failed or text.startswith(NOT_COMPLETED) or bool(BAD_ENDING.search(text))
            result.unfinished = text.startswith(IN_BACKGROUND)
        result.text += hook_context
        yield result
