"""Reads thread-archive's rendering of a conversation. The last line for a thread or an event is the one that counts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Parser,
    Record,
    Title,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_str,
    block_events,
    content_text,
    dicts,
    moment,
    tool_call,
)

EVENTS = "thread-archive"
BOOKKEEPING = {
    "api_request_started",
    "stream_completed",
    "content_block",
    "file_snapshot",
    "progress",
    "queue_operation",
    "hook_context",
    "ide_context",
    "model_change",
    "pr_link",
    "tool_loaded",
    "text_delta",
    "thinking_delta",
}
BLOCKS = {"text_complete": "text", "thinking_complete": "thinking", "tool_use_complete": "tool_use"}


class ThreadArchiveParser(Parser):
    counts_reasoning_apart = False

    @cached_property
    def lines(self) -> dict[str, Record]:
        return {}

    def expects_json(self, part: str) -> bool:
        return part == EVENTS

    def feed(self, record: Record) -> Iterator[Item]:
        if record.part != EVENTS:
            return
        kind = as_str(record.data.get("type"))
        if kind in ("thread", "event"):
            key = kind if kind == "thread" else str(record.data.get("id", f"line {record.key}"))
            # An amended event keeps the number of its first line.
            self.lines[key] = replace(self.lines.get(key, record), raw=b"", data=record.data)
        else:
            yield Unknown(f"{EVENTS}/{kind}")

    def finish(self) -> Iterator[Item]:
        thread = self.lines.pop("thread").data if "thread" in self.lines else {}
        metadata = as_dict(thread.get("source_metadata"))
        is_agent = thread.get("thread_type") == "system"
        self.counts_reasoning_apart = thread.get("source") in ("opencode", "gemini-cli")
        branch = as_str(as_dict(metadata.get("git")).get("branch"))
        yield Facts(project=as_str(metadata.get("cwd")), branch=branch, is_agent=is_agent)
        yield Title(as_str(thread.get("title")).removeprefix("🤖 "))
        lines = [record.data for record in self.lines.values()]
        spelled_out = {(as_str(line.get("api_call_id")), BLOCKS.get(as_str(line.get("event_type")))) for line in lines}
        for record in self.lines.values():
            line = record.data
            payload = as_dict(record.data.get("payload"))
            # Where the original had no time, thread-archive made one up.
            at = None if payload.get("timestamp_source") == "fabricated_no_source" else moment(line.get("occurred_at"))
            if line.get("event_type") == "api_request_completed":
                items = self._reply(line, payload, spelled_out)
            else:
                items = _items(as_str(line.get("event_type")), payload, is_agent=is_agent)
            for item in items:
                if isinstance(item, Event):
                    item.at = at
                    item.record = record
                yield item

    def _reply(
        self, line: dict[str, Any], payload: dict[str, Any], spelled_out: set[tuple[str, str | None]]
    ) -> Iterator[Item]:
        call = as_str(line.get("api_call_id"))
        model = as_str(payload.get("model"))
        notes = as_dict(payload.get("annotations"))
        for block in dicts(payload.get("content_blocks")):
            if block.get("type") in BLOCKS.values() and (call, block["type"]) not in spelled_out:
                yield from block_events(block, "assistant")
        yield Facts(model="" if model in ("unknown", "<synthetic>") else model, branch=as_str(notes.get("git_branch")))
        reasoning = as_int(payload.get("thinking_tokens")) if self.counts_reasoning_apart else 0
        cached = as_int(payload.get("cache_read_input_tokens") or payload.get("cache_read_tokens"))
        yield Usage(
            as_str(notes.get("message_id")) or call or f"{self.session_id}/{line.get('id')}",
            moment(line.get("occurred_at")),
            model,
            input=as_int(payload.get("input_tokens")),
            output=as_int(payload.get("output_tokens")) + reasoning,
            cache_read=cached,
            cache_write=as_int(payload.get("cache_creation_input_tokens") or payload.get("cache_write_tokens")),
        )


def _items(kind: str, payload: dict[str, Any], *, is_agent: bool) -> Iterator[Item]:
    call_id = as_str(payload.get("tool_call_id"))
    content = content_text(payload.get("content"))
    if kind == "user_message_sent":
        if payload.get("injected"):
            yield Event("system", content, label="injected")
            yield Facts(is_noise=is_agent and payload.get("source") == "warmup")
        else:
            yield Event("system", content, label="task") if is_agent else Event("user", content)
    elif kind in ("text_complete", "thinking_complete"):
        yield Event("assistant" if kind == "text_complete" else "thinking", as_str(payload.get("text")))
    elif kind == "tool_use_complete":
        yield tool_call(as_str(payload.get("tool_name")), payload.get("input"), call_id)
    elif kind in ("tool_execution_completed", "tool_execution_error"):
        failed = kind == "tool_execution_error" or bool(payload.get("is_error"))
        text = content_text(payload.get("output") or payload.get("error"))
        yield Event("tool_result", text, call_id=call_id, failed=failed)
    elif kind == "context_summary":
        yield Event("summary", content)
    elif kind == "message":
        yield Event("system", content, label=as_str(payload.get("role")))
    elif kind not in BOOKKEEPING:
        yield Unknown(f"{EVENTS}/{kind}")
