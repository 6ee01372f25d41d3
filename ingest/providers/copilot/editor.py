"""VS Code's chats, in which each request is a prompt together with its reply."""

import posixpath
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Record,
    Title,
    Touch,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_list,
    as_str,
    dicts,
    file_path,
    moment,
    tool_call,
)
from ingest.providers.copilot.patches import ORIGIN, Chat

PROSE = ("", "markdownContent", "markdownVuln", "inlineReference")
EDITS = ("textEditGroup", "notebookEditGroup")
BOOKKEEPING = {
    "prepareToolInvocation",
    "undoStop",
    "codeblockUri",
    "mcpServersStarting",
    "progressMessage",
    "progressTask",
    "progressTaskSerialized",
    "confirmation",
    "command",
    "warning",
    "treeData",
    "elicitation",
    "elicitationSerialized",
    "questionCarousel",
    "workspaceEdit",
}


def read_log(session_id: str, records: list[Record]) -> Iterator[Item]:
    chat = Chat()
    for record in records:
        if not chat.apply(record):
            yield Unknown(f"change/{record.data.get('kind')}")
    yield from _about(chat.value)
    current = {id(request) for request in chat.requests}
    for key, request in chat.ever.items():
        yield from _request(f"{session_id}/{key}", request, request[ORIGIN], abandoned=id(request) not in current)


def read_snapshot(session_id: str, records: list[Record]) -> Iterator[Item]:
    for record in records:
        if record.key:
            yield from _request(f"{session_id}/{record.key}", record.data, record, abandoned=False)
        else:
            yield from _about(record.data)


def _about(chat: dict[str, Any]) -> Iterator[Item]:
    yield Facts(at=moment(chat.get("creationDate")))
    yield Facts(at=moment(chat.get("lastMessageDate")))
    yield Title(as_str(chat.get("customTitle")))


def _request(key: str, request: dict[str, Any], record: Record, *, abandoned: bool) -> Iterator[Item]:
    at = moment(request.get("timestamp"))
    model = as_str(request.get("modelId")).removeprefix("copilot/")
    result = as_dict(request.get("result"))
    metadata = as_dict(result.get("metadata"))
    prompt = as_str(as_dict(request.get("message")).get("text") or request.get("message"))
    is_typed = not (request.get("confirmation") or request.get("isSystemInitiated"))
    items = [
        Event("user" if is_typed else "system", prompt),
        *_response(dicts(request.get("response")), metadata),
        Event("system", as_str(as_dict(result.get("errorDetails")).get("message")), label="error"),
    ]
    for item in items:
        if isinstance(item, Event):
            item.at = at
            item.abandoned = abandoned
            item.record = item.record if isinstance(item.record, Record) else record
            item.model = "" if item.kind == "user" else model
        yield item
    counts = request | metadata | as_dict(result.get("usage"))
    output = as_int(counts.get("completionTokens") or counts.get("outputTokens"))
    yield Usage(key, at, model, input=as_int(counts.get("promptTokens")), output=output)


def _response(pieces: list[dict[str, Any]], metadata: dict[str, Any]) -> Iterator[Item]:
    # Editing tools call an internal one, which the model never asked for.
    pieces = [
        piece
        for piece in pieces
        if _kind(piece) not in BOOKKEEPING and not as_str(piece.get("toolId")).endswith("_internal")
    ]
    calls = [call for turn in dicts(metadata.get("toolCallRounds")) for call in dicts(turn.get("toolCalls"))]
    # The model's own calls have the arguments, but other ids: they can be paired only by position.
    if len(calls) != sum(_kind(piece) == "toolInvocationSerialized" for piece in pieces):
        calls = []
    results = as_dict(metadata.get("toolCallResults"))
    changed = set[str]()
    for kind, group in groupby(pieces, key=_kind):
        if kind == "prose":
            run = list(group)
            text = "".join(map(_prose, run)).strip()
            yield Event("assistant", _without_stray_fence(text), record=run[0].get(ORIGIN))
            continue
        for piece in group:
            events = []
            if kind == "thinking":
                value = piece.get("value")
                events = [Event("thinking", "".join(map(as_str, as_list(value) or [value])))]
            elif kind == "toolInvocationSerialized":
                events = _invocation(piece, calls.pop(0) if calls else {}, results)
                changed.update(path for path, operation in events[0].touches if operation in ("edit", "write"))
            elif kind not in EDITS:
                yield Unknown(f"response/{kind}")
            elif (path := as_str(as_dict(piece.get("uri")).get("path"))) and path not in changed:
                changed.add(path)
                events = [Event("tool", f"path: {path}", tool="edit", touches=[Touch(path, "edit")])]
            for event in events:
                event.record = piece.get(ORIGIN)
                yield event


def _kind(piece: dict[str, Any]) -> str:
    kind = as_str(piece.get("kind"))
    return "prose" if kind in PROSE else kind


def _without_stray_fence(text: str) -> str:
    """An edit is drawn inside a code block, whose two fences end up in the prose before and after it."""
    fences = list(re.finditer(r"^`{3,}.*$", text, re.MULTILINE))
    if all(line.startswith("```") for line in text.split()):
        return ""
    if len(fences) % 2 == 0:
        return text
    if fences[0].start() == 0:
        return text[fences[0].end() :].strip()
    return text[: fences[-1].start()].strip() if fences[-1].end() == len(text) else text


def _prose(piece: dict[str, Any]) -> str:
    if piece.get("kind") != "inlineReference":
        return as_str(as_dict(piece.get("content", piece)).get("value"))
    target = as_dict(piece.get("inlineReference"))
    path = as_str(as_dict(target.get("uri", target)).get("path"))
    return as_str(piece.get("name") or target.get("name")) or posixpath.basename(path)


def _invocation(piece: dict[str, Any], call: dict[str, Any], results: dict[str, Any]) -> list[Event]:
    call_id = as_str(piece.get("toolCallId"))
    details = as_dict(piece.get("toolSpecificData"))
    message = piece.get("invocationMessage")
    shown = {
        "command": as_dict(details.get("commandLine")).get("original") or details.get("command"),
        "description": as_dict(message).get("value", message),
        "paths": [file_path(uri) for uri in as_dict(as_dict(message).get("uris"))],
    }
    arguments = call.get("arguments") or {name: value for name, value in shown.items() if value}
    output = "".join(_texts(results.get(as_str(call.get("id")))))
    output = output or as_str(as_dict(details.get("terminalCommandOutput")).get("text"))
    event = tool_call(as_str(call.get("name") or piece.get("toolId")), arguments, call_id)
    is_refused = _was_refused(piece.get("isConfirmed"))
    if is_refused:
        event.touches = [Touch(touch.path, "run") for touch in event.touches]
    exit_code = as_dict(details.get("terminalCommandState")).get("exitCode")
    failed = is_refused or bool(exit_code or as_dict(piece.get("resultDetails")).get("isError"))
    return [event, Event("tool_result", output, call_id=call_id, failed=failed)]


def _was_refused(confirmation: object) -> bool:
    """Older versions store a boolean, and newer ones a kind, of which 0 is denied and 5 is skipped."""
    return confirmation is False or as_dict(confirmation).get("type") in (0, 5)


def _texts(node: object) -> Iterator[str]:
    """The text of a tool's result, which is saved as the tree that rendered it."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for child in node:
            yield from _texts(child)
    elif isinstance(node, dict):
        for name in ("content", "value", "node", "children", "text"):
            yield from _texts(node.get(name))
