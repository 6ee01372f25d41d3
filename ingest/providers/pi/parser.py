"""Parses the three versions of Pi's sessions, and what Oh My Pi adds to them."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Parser,
    Record,
    Title,
    Touch,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_list,
    as_str,
    block_events,
    content_text,
    dicts,
    moment,
    tool_call,
)
from ingest.providers.pi.tree import Tree

Json = dict[str, Any]

OMP_BOOKKEEPING = {"mode_change", "service_tier_change", "reset_boundary", "ttsr_injection", "credential_pin"}
OMP_ENTRIES = {"title", "title_change", "model_usage", "session_init", *OMP_BOOKKEEPING}
BOOKKEEPING = {"thinking_level_change", "custom", "label", "context_edit", "session_init", *OMP_BOOKKEEPING}
# The `title` record has a fixed width, and may hold a shortened title.
TITLE_RANKS = {"session": 1, "title": 2, "title_change": 3, "session_info": 3}
SUMMARIES = {"compaction": "compaction", "branch_summary": "branch"}
INJECTED_ROLES = {"custom", "hookMessage", "developer"}
# Calling a skill puts its whole text before what was typed.
SKILL = re.compile(r"<skill name=.*?</skill>\s*", re.DOTALL)
BRANCH_NOTICE = "The conversation goes on from an earlier point."


class PiParser(Parser):
    """Not resumable: any later entry may leave a branch, or return to one that was left."""

    @cached_property
    def tree(self) -> Tree:
        return Tree()

    def feed(self, record: Record) -> list[Item]:
        at = moment(record.data.get("timestamp"))
        began = moment(self.state.get("forked_at"))
        identity = self._identity(record)
        entry, starts_branch = self.tree.add(record.data)
        if starts_branch:
            entry.items.append(Event("system", BRANCH_NOTICE, at, label="branch", record=record))
        for position, item in enumerate(self._items(record.data)):
            if isinstance(item, (Event, Usage)):
                item.id = f"{identity}/{position}"
                item.at = at
                item.inherited = bool(at and began and at < began)
            if isinstance(item, (Event, Unknown)):
                item.record = record
            entry.items.append(item)
        return []

    def finish(self) -> Iterator[Item]:
        current = self.tree.current_branch()
        model = ""
        for entry in self.tree.entries:
            for item in entry.items:
                if isinstance(item, Event):
                    item.abandoned = entry not in current
                if isinstance(item, Usage):
                    item.model = item.model or model  # A summary does not name the model that wrote it.
                elif isinstance(item, (Event, Facts)):
                    model = item.model or model
                yield item

    def _identity(self, record: Record) -> str:
        """Entry ids are local to a file and new after a migration, whereas the times survive that, and forks too."""
        entry = record.data
        message = as_dict(record.data.get("message"))
        if self.parent or not entry.get("timestamp"):  # Sub-agents may well start in the same millisecond.
            return f"{self.session_id}/{record.key}"
        marks = [message.get(name) for name in ("timestamp", "role", "toolCallId")]
        return f"{entry['timestamp']}/{marks}/{as_dict(message.get('usage') or entry.get('usage')).get('totalTokens')}"

    def _items(self, entry: Json) -> Iterator[Item]:
        kind = as_str(entry.get("type"))
        if kind == "session":
            if entry.get("parentSession") or entry.get("branchedFrom"):
                self.state["forked_at"] = as_str(entry.get("timestamp"))
            yield Facts(project=as_str(entry.get("cwd")), model=_model(entry), at=moment(entry.get("timestamp")))
        if kind in TITLE_RANKS:
            yield Title(as_str(entry.get("title") or entry.get("name")), TITLE_RANKS[kind])
        elif kind == "message":
            yield from self._message(as_dict(entry.get("message")))
        elif kind == "model_change":
            if entry.get("role") in (None, "default"):  # Other roles choose the models of side calls.
                yield Facts(model=_model(entry))
        elif kind in ("usage", "model_usage"):
            yield _usage(entry)
        elif kind in SUMMARIES:
            yield Event("summary", as_str(entry.get("summary")), label=SUMMARIES[kind])
            yield _usage(entry)
        elif kind == "custom_message":
            yield Event("system", content_text(entry.get("content")), label="injected")
        elif kind not in BOOKKEEPING:
            yield Unknown(kind or "(no type)")

    def _message(self, message: Json) -> Iterator[Item]:
        role = as_str(message.get("role"))
        content = message.get("content")
        if role in INJECTED_ROLES or (role == "user" and message.get("synthetic")):
            yield Event("system", content_text(content), label="injected")
        elif role == "system":
            yield Event("system", content_text(content), label="instructions")
        elif role == "user":
            yield from self._prompt(content_text(content))
        elif role == "assistant":
            yield from _reply(message)
        elif role == "toolResult":
            call_id = as_str(message.get("toolCallId"))
            failed = bool(message.get("isError"))
            yield Event("tool_result", content_text(content), call_id=call_id, failed=failed)
            yield _usage(message)  # A tool may call a model itself.
        elif role in ("bashExecution", "pythonExecution"):
            yield from _execution(message)
        elif role == "fileMention":
            for file in dicts(message.get("files")):
                path = as_str(file.get("path"))
                text = f"{path}\n{as_str(file.get('content'))}"
                touches = [Touch(path, "read")] if path else []
                yield Event("system", text, label="attachment", touches=touches)
        else:
            yield Unknown(f"message {role}")

    def _prompt(self, text: str) -> Iterator[Event]:
        if skill := SKILL.match(text):
            yield Event("system", skill[0].strip(), label="skill")
            text = text[skill.end() :]
        yield Event("system", text, label="task") if self.parent else Event("user", text)


def _model(entry: Json) -> str:
    """Without the provider, which only Oh My Pi's `model_change` puts before the name."""
    name = as_str(entry.get("modelId") or entry.get("model"))
    return name if "provider" in entry else name.split("/", 1)[-1]


def _usage(holder: Json) -> Usage:
    counts = as_dict(holder.get("usage"))
    return Usage(
        "",
        None,
        _model(holder),
        input=as_int(counts.get("input")),
        output=as_int(counts.get("output")),
        cache_read=as_int(counts.get("cacheRead")),
        cache_write=as_int(counts.get("cacheWrite")),
        cache_write_1h=as_int(counts.get("cacheWrite1h")),
    )


def _reply(message: Json) -> Iterator[Item]:
    content = message.get("content")
    for block in as_list(content) or [as_str(content)]:
        fields = as_dict(block)
        if fields.get("type") == "toolCall":
            events = [tool_call(as_str(fields.get("name")), fields.get("arguments"), as_str(fields.get("id")))]
        else:
            events = list(block_events(block, "assistant")) if fields.get("type") != "redactedThinking" else []
        for event in events:
            event.model = _model(message)
            yield event
    yield Event("system", as_str(message.get("errorMessage")), label="error")
    yield _usage(message)


def _execution(message: Json) -> Iterator[Event]:
    """A command that the person ran from the prompt."""
    if message["role"] == "bashExecution":
        call = tool_call("bash", {"command": as_str(message.get("command"))}, "typed")
    else:
        call = tool_call("python", {"code": as_str(message.get("code"))}, "typed")
    yield call
    failed = bool(message.get("exitCode") or message.get("cancelled"))
    yield Event("tool_result", as_str(message.get("output")), call_id=call.call_id, failed=failed)
