"""Reads the editor's chats, which are made of "bubbles"."""

import difflib
from collections.abc import Iterator
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Kind,
    Record,
    Title,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_str,
    call_text,
    dicts,
    loads,
    moment,
    tool_call,
)
from ingest.providers.cursor import parts

SPEAKERS: dict[str, Kind] = {"1": "user", "2": "assistant", "user": "user", "ai": "assistant"}
# The editor's own settings and workings, which it keeps among a call's arguments and results.
BOOKKEEPING = {
    "parsingResult",
    "options",
    "requestedSandboxPolicy",
    "effectiveUri",
    "charsLimit",
    "noCodeblock",
    "cloudAgentEdit",
    "beforeContentId",
    "afterContentId",
}


def composer_items(records: list[Record]) -> Iterator[Item]:
    head = next((record for record in records if record.key.startswith(parts.COMPOSER_KEY)), None)
    if head is None:
        return
    composer = as_dict(head.data)
    model = _model(composer.get("modelConfig"))
    yield Facts(model=model, at=moment(composer.get("createdAt")))
    if name := as_str(composer.get("name")):
        yield Title(name)
    contents = {record.key: as_str(record.data) for record in records if record.key.startswith(parts.CONTENT_KEY)}
    for bubble_id, record, bubble, is_abandoned in _ordered_bubbles(head, records):
        model = _model(bubble.get("modelInfo")) or model
        at = moment(bubble.get("createdAt"))
        for item in _bubble_items(bubble, contents):
            if isinstance(item, Unknown):
                item.record = record
            elif isinstance(item, Event):
                item.at = at
                item.record = record
                item.abandoned = is_abandoned
                item.model = "" if item.kind == "user" else model
            yield item
        counts = as_dict(bubble.get("tokenCount"))
        sent = as_int(counts.get("inputTokens"))
        received = as_int(counts.get("outputTokens"))
        if sent or received:
            yield Usage(f"{head.key}:{bubble_id}", at, model, input=sent, output=received)


def chat_tab_items(records: list[Record]) -> Iterator[Item]:
    for record in records:
        data = as_dict(record.data)
        if not record.key:
            yield Facts(at=moment(data.get("lastSendTime")))
            if title := as_str(data.get("chatTitle")):
                yield Title(title)
        elif speaker := SPEAKERS.get(str(data.get("type"))):
            text = as_str(data.get("text") or data.get("rawText"))
            yield Event(speaker, text, model=as_str(data.get("modelType")), record=record)
        else:
            yield Unknown(f"bubble {data.get('type')}", record)


def _ordered_bubbles(head: Record, records: list[Record]) -> Iterator[tuple[str, Record, dict[str, Any], bool]]:
    """Each bubble's id, record and fields, and whether the user has left it behind."""
    composer = as_dict(head.data)
    rows = {record.key.rpartition(":")[2]: record for record in records if record.key.startswith(parts.BUBBLE_KEY)}
    for position, bubble in enumerate(dicts(composer.get("conversation"))):
        if (bubble_id := as_str(bubble.get("bubbleId")) or str(position)) not in rows:
            yield bubble_id, head, bubble, False
    headers = dicts(composer.get("fullConversationHeadersOnly")) or dicts(composer.get("conversation"))
    listed = [name for name in dict.fromkeys(as_str(header.get("bubbleId")) for header in headers) if name in rows]
    bubbles = {name: as_dict(record.data) for name, record in rows.items()}
    times = {name: at.timestamp() if (at := moment(row.get("createdAt"))) else 0 for name, row in bubbles.items()}
    unlisted = sorted(rows.keys() - listed, key=lambda name: (times[name], name))
    # An unlisted bubble that a listed one came after was undone. The newest may only be ahead of the list.
    for name in listed:
        while unlisted and 0 < times[unlisted[0]] < times[name]:
            undone = unlisted.pop(0)
            yield undone, rows[undone], bubbles[undone], True
        yield name, rows[name], bubbles[name], False
    yield from ((name, rows[name], bubbles[name], False) for name in unlisted)


def _bubble_items(bubble: dict[str, Any], contents: dict[str, str]) -> Iterator[Item]:
    speaker = SPEAKERS.get(str(bubble.get("type")))
    if speaker is None:
        yield Unknown(f"bubble {bubble.get('type')}")
        return
    if thought := as_str(as_dict(bubble.get("thinking")).get("text")):
        yield Event("thinking", thought)
    if text := as_str(bubble.get("text")):
        yield Event(speaker, text)
    tool = as_dict(bubble.get("toolFormerData"))
    if name := as_str(tool.get("name")):
        call_id = as_str(tool.get("toolCallId") or bubble.get("bubbleId"))
        result = _decoded(tool.get("result"))
        call = tool_call(name, _shown(_decoded(tool.get("params")) or _decoded(tool.get("rawArgs"))), call_id)
        if change := _change(as_dict(result), contents):
            call.text += f"\n{change}"
        is_rejected = tool.get("userDecision") == "rejected" or as_dict(result).get("rejected") is True
        if is_rejected:
            call.touches = [touch._replace(operation="run") for touch in call.touches]
        yield call
        output = _result_text(result) or _result_text(_decoded(tool.get("error")))
        exit_code = as_dict(result).get("exitCodeV2") or as_dict(result).get("exitCode")
        failed = is_rejected or bool(exit_code) or tool.get("status") in ("error", "cancelled")
        yield Event("tool_result", output, call_id=call_id, failed=failed)


def _change(result: dict[str, Any], contents: dict[str, str]) -> str:
    """An edit's arguments name only the file. Its result points at the contents before and after."""
    before, after = (contents.get(as_str(result.get(key)), "") for key in ("beforeContentId", "afterContentId"))
    if not after:
        return ""
    return "\n".join(list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:])


def _result_text(result: object) -> str:
    fields = as_dict(result)
    return as_str(fields.get("output") or fields.get("contents")) or call_text(_shown(result))


def _decoded(value: object) -> object:
    decoded = loads(value) if isinstance(value, str) else None
    return decoded if isinstance(decoded, dict | list) else value


def _shown(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {name: field for name, field in value.items() if name not in BOOKKEEPING}


def _model(holder: object) -> str:
    name = as_str(as_dict(holder).get("modelName"))
    return "" if name == "default" else name
