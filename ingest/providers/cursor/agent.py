"""Reads the agent's messages: in the CLI's store, and in both forms of transcript."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Record,
    Title,
    Unknown,
    as_dict,
    as_str,
    block_events,
    content_text,
    moment,
    tool_call,
)
from ingest.providers.cursor import parts

QUERY = re.compile(r"<user_query>(.*)</user_query>", re.DOTALL)
INJECTED = re.compile(r"\s*<(user_info|system_reminder|attached_files|additional_data|rules|git_status|timestamp)\b")
WORKSPACE = re.compile(r"<user_info>.*?^Workspace Path: *([^\r\n]+)", re.DOTALL | re.MULTILINE)
REDACTED = re.compile(r"^\[REDACTED\]$", re.MULTILINE)
MARKER = re.compile(r"(user|assistant):\s*$|\[(Thinking|Tool call|Tool result)\] ?(.*)")
TEXT_ARGUMENT = re.compile(r"^ +(\w+): (.*)", re.MULTILINE)
SUMMARY = "[Previous conversation summary]"
# As in "Monday, Mar 2, 2026, 10:15 AM (UTC+5:30)".
TIMESTAMP = re.compile(
    r"<timestamp>\s*\w+, (?P<month>\w{3})\w* (?P<day>\d+), (?P<year>\d{4}),? (?P<clock>\d+:\d\d)\s(?P<half>[AP]M)"
    r" \(UTC(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::(?P<minutes>\d\d))?)?\)"
)
BAD_EXIT = re.compile(r"Exit code: -?[1-9]")
BOOKKEEPING = ("turn_ended",)
UNTITLED = "New Agent"


def cli_items(records: list[Record]) -> Iterator[Item]:
    for record in records:
        data = as_dict(record.data)
        if record.key != parts.CLI_META_KEY:
            yield from _message_items(as_str(data.get("role")), data, record)
            continue
        project = as_str(data.get("workspacePath"))
        model = as_str(data.get("lastUsedModel"))
        yield Facts(project=project, model=model, at=moment(data.get("createdAt")))
        if (name := as_str(data.get("name"))) and name != UNTITLED:
            yield Title(name)


def transcript_items(records: list[Record]) -> Iterator[Item]:
    for record in records:
        line = as_dict(record.data)
        if role := as_str(line.get("role")):
            yield from _message_items(role, as_dict(line.get("message")), record)
        elif line.get("type") not in BOOKKEEPING:
            yield Unknown(as_str(line.get("type")) or "a line without a role", record)


def text_transcript_items(records: list[Record]) -> Iterator[Item]:
    sections: list[tuple[str, Record, list[str]]] = []
    for record in records:
        line = record.text
        if marker := MARKER.match(line):
            sections.append((marker[1] or marker[2], record, [marker[3] or ""]))
        elif not sections or (sections[-1][0].startswith("Tool") and line[:1].strip()):
            sections.append(("assistant", record, [line]))  # What belongs to a tool is indented.
        else:
            sections[-1][2].append(line)
    for kind, record, lines in sections:
        text = "\n".join(lines).strip()
        if kind == "Tool call":
            call = tool_call(lines[0].strip(), dict(TEXT_ARGUMENT.findall(text)))
            yield replace(call, text="\n".join(line.strip() for line in lines[1:]).strip(), record=record)
        elif kind in ("user", "assistant"):
            yield from _message_items(kind, {"content": text}, record)
        else:
            yield Event("thinking" if kind == "Thinking" else "tool_result", text, record=record)


def _message_items(role: str, message: dict[str, Any], record: Record) -> Iterator[Item]:
    content = message.get("content")
    events: Iterable[Event]
    if role == "user":
        text = content_text(content)
        if workspace := WORKSPACE.search(text):
            yield Facts(project=workspace[1].strip())
        events = _prompt_events(text)
    elif role == "system":
        events = [Event("system", content_text(content))]
    elif role in ("assistant", "tool"):
        blocks = content if isinstance(content, list) else [content]
        events = [
            replace(event, model=_model(block) or _model(message)) for block in blocks for event in _reply(role, block)
        ]
    else:
        yield Unknown(f"role {role}", record)
        return
    yield from (replace(event, record=record) for event in events)


def _prompt_events(text: str) -> Iterator[Event]:
    if text.startswith(SUMMARY):  # It may quote earlier prompts, tags and all.
        yield Event("summary", text, label="compaction")
    elif query := QUERY.search(text):
        context = QUERY.sub("", text).strip()
        yield Event("user", query[1].strip(), _stated_time(context))
        yield Event("system", context, label="context")
    elif INJECTED.match(text):
        yield Event("system", text, _stated_time(text), label="context")
    else:
        yield Event("user", text)


def _stated_time(context: str) -> datetime | None:
    stamp = TIMESTAMP.search(context)
    if not stamp:
        return None
    offset = timedelta(hours=int(stamp["hours"] or 0), minutes=int(stamp["minutes"] or 0))
    written = " ".join(stamp.group("year", "month", "day", "clock", "half"))
    try:
        local = datetime.strptime(written, "%Y %b %d %I:%M %p").replace(tzinfo=UTC)
        return local + offset if stamp["sign"] == "-" else local - offset
    except (ValueError, OverflowError):
        return None


def _reply(role: str, block: object) -> Iterator[Event]:
    fields = as_dict(block)
    kind = fields.get("type")
    call_id = as_str(fields.get("toolCallId"))
    if kind in ("reasoning", "redacted-reasoning"):
        yield Event("thinking", as_str(fields.get("text")))
    elif kind == "tool-call":
        yield tool_call(as_str(fields.get("toolName")), fields.get("args"), call_id)
    elif kind == "tool-result":
        text = content_text(fields.get("result"))
        failed = bool(fields.get("isError") or BAD_EXIT.match(text))
        yield Event("tool_result", text, call_id=call_id, failed=failed)
    else:
        for event in block_events(block, "tool_result" if role == "tool" else "assistant"):
            yield replace(event, text=REDACTED.sub("", event.text).strip()) if event.kind == "assistant" else event


def _model(holder: object) -> str:
    return as_str(as_dict(as_dict(as_dict(holder).get("providerOptions")).get("cursor")).get("modelName"))
