"""Reads `chat_history.jsonl`, which is what the model currently sees."""

import re
from collections.abc import Iterator
from typing import Any

from conversations.provider import Event, Item, Record, Unknown, as_dict, as_str, content_text, dicts, tool_call

QUERY = re.compile(r"<user_query>(.*)</user_query>", re.DOTALL)
INJECTED = re.compile(r"<(user_info|system-reminder)>.*?</\1>", re.DOTALL)


def items(record: Record) -> Iterator[Item]:
    for item in _items(record.data):
        if isinstance(item, Event):
            item.record = record
        yield item


def _items(line: dict[str, Any]) -> Iterator[Item]:
    kind = as_str(line.get("type") or line.get("role"))
    text = content_text(line.get("content"))
    if kind == "system":
        yield Event("system", text, label="instructions")
    elif kind == "user" and line.get("synthetic_reason") not in (None, "interjection"):
        yield Event("system", text, label="injected")
    elif kind == "user":
        yield from _prompt(text)
    elif kind == "assistant":
        for event in [Event("assistant", text), *map(_call, dicts(line.get("tool_calls")))]:
            event.model = as_str(line.get("model_id"))
            yield event
    elif kind == "reasoning":
        yield Event("thinking", content_text(line.get("summary")))
    elif kind in ("tool_result", "tool"):
        yield Event("tool_result", text, call_id=as_str(line.get("tool_call_id")))
    elif kind == "backend_tool_call":
        call = as_dict(line.get("kind"))
        yield tool_call(as_str(call.get("tool_type")) or kind, call.get("action"), as_str(call.get("id")))
    else:
        yield Unknown(kind or "(no type)")


def _prompt(text: str) -> Iterator[Event]:
    if query := QUERY.search(text):
        typed = query[1]
        context = QUERY.sub("", text)
    else:
        typed = INJECTED.sub("", text)
        context = "\n".join(match[0] for match in INJECTED.finditer(text))
    yield Event("system", context.strip(), label="injected")
    yield Event("user", typed.strip())


def _call(call: dict[str, Any]) -> Event:
    named = as_dict(call.get("function")) or call
    return tool_call(as_str(named.get("name")), named.get("arguments"), as_str(call.get("id")))
