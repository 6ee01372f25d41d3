"""What one Gemini CLI message says."""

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
REFERENCED_FILES = "--- Content from referenced files ---"
NOTICES = {"info", "warning", "error"}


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


def _parts(content: object) -> list[dict[str, Any]]:
    return [{"text": part} if isinstance(part, str) else as_dict(part) for part in as_list(content) or [content]]


def _texts(message: dict[str, Any]) -> Iterator[str]:
    for part in _parts(message.get("displayContent") or message.get("content")):
        if media := as_dict(part.get("inlineData") or part.get("fileData")):
            yield f"[{as_str(media.get('mimeType')).partition('/')[0] or 'file'}]"
        elif (text := as_str(part.get("text"))) and not part.get("thought"):
            yield text


def _prompt(message: dict[str, Any]) -> Iterator[Event]:
    texts = list(_texts(message))
    typed, _, files = "\n".join(text for text in texts if not _is_injected(text)).partition(REFERENCED_FILES)
    yield Event("user", typed.strip())
    for context in filter(None, [*filter(_is_injected, texts), files.strip()]):
        yield Event("system", context, label="context")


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
    yield Event("assistant", shown_text(message))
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
        yield Event("tool_result", text, moment(call.get("timestamp")), call_id=call_id, failed=failed)


def _results(content: object) -> Iterator[Event]:
    for answer in dicts([part.get("functionResponse") for part in _parts(content)]):
        response = as_dict(answer.get("response"))
        text = content_text(response.get("error") or response.get("output", response))
        yield Event("tool_result", text, call_id=as_str(answer.get("id")), failed=bool(response.get("error")))
