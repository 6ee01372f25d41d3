"""What one OpenCode message says, in the spelling of any generation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from conversations.provider import (
    Event,
    Item,
    Kind,
    Record,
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

SPEAKERS: dict[str, Kind] = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "synthetic": "system",
    "skill": "system",
    "compaction": "summary",
}
BOOKKEEPING = {"model-switched", "agent-switched", "location-switched", "idle"}
MARKERS = {"step-start", "step-finish", "snapshot", "compaction", "agent", "retry"}
STAND_IN_TOOL = "invalid"  # OpenCode runs it in place of a call that it cannot make sense of.


@dataclass
class StoredRow:
    """A message or a part."""

    fields: dict[str, Any]
    record: Record

    @property
    def id(self) -> str:
        return as_str(self.fields.get("id"))

    @property
    def role(self) -> str:
        return as_str(self.fields.get("role") or self.fields.get("type"))

    @property
    def created(self) -> int:
        times = as_dict(self.fields.get("time"))
        return as_int(times.get("created") or times.get("start") or self.fields.get("time_created"))


def message_items(message: StoredRow, parts: list[StoredRow], identity: str) -> Iterator[Item]:
    """`identity` is the same for a message and for each fork's copy of it."""
    fields = message.fields
    if message.role in BOOKKEEPING:
        return
    if message.role not in SPEAKERS and message.role != "shell":
        yield Unknown(f"message/{message.role}", message.record)
        return
    speaker = "summary" if fields.get("summary") is True else SPEAKERS.get(message.role, "system")
    model = as_str(fields.get("modelID") or as_dict(fields.get("model")).get("id")) if speaker != "user" else ""
    parts = parts or [StoredRow(part, message.record) for part in _inline_parts(message)]
    if error := _error_text(fields.get("error")):
        parts = [*parts, StoredRow({"type": "error", "text": error}, message.record)]
    for position, part in enumerate(parts):
        for item in _part_items(part.fields, speaker):
            if isinstance(item, Unknown):
                item.record = part.record
            elif isinstance(item, Event):
                item.id = f"{identity}/{position}/{item.kind}"
                item.at = moment(part.created or message.created)
                item.record = part.record
                item.model = model
                item.cwd = as_str(as_dict(fields.get("path")).get("cwd"))
            yield item
    # A message of several steps holds the tokens of only its last one.
    steps = dicts([part.fields.get("tokens") for part in parts if part.role == "step-finish"])
    if counts := steps or dicts([fields.get("tokens")]):
        caches = [as_dict(tokens.get("cache")) for tokens in counts]
        yield Usage(
            identity,
            moment(message.created),
            model,
            input=_total(counts, "input"),
            output=_total(counts, "output") + _total(counts, "reasoning"),
            cache_read=_total(caches, "read"),
            cache_write=_total(caches, "write"),
        )


def _total(counts: list[dict[str, Any]], name: str) -> int:
    return sum(as_int(count.get(name)) for count in counts)


def _inline_parts(message: StoredRow) -> list[dict[str, Any]]:
    """A 2.x message holds its own content."""
    fields = message.fields
    if message.role == "shell":
        output = fields.get("output")
        state = {
            "status": "error" if fields.get("status") in ("timeout", "killed") else "completed",
            "input": {"command": fields.get("command")},
            "output": as_dict(output).get("output", output),
            "metadata": {"exit": fields.get("exit") or 0},
        }
        return [{"type": "tool", "tool": "shell", "id": message.id, "state": state}]
    text = {"type": "text", "text": as_str(fields.get("text")) or as_str(fields.get("summary"))}
    return dicts(fields.get("content")) or [text, *(file | {"type": "file"} for file in dicts(fields.get("files")))]


def _part_items(part: dict[str, Any], speaker: Kind) -> Iterator[Item]:
    kind = as_str(part.get("type"))
    text = as_str(part.get("text"))
    if kind == "text":
        yield Event("system" if part.get("synthetic") or part.get("ignored") else speaker, text)
    elif kind == "reasoning":
        yield Event("thinking", text)
    elif kind == "tool":
        yield from _tool(part)
    elif kind == "file":
        name = as_str(part.get("filename") or part.get("name") or part.get("mime"))
        yield Event("system", f"[file: {name}]", label="attachment")
    elif kind == "patch":
        # OpenCode's own list of what a step changed, which includes what shell commands wrote.
        files = list(filter(None, map(as_str, as_list(part.get("files")))))
        yield Event("system", "\n".join(files), label="files changed", touches=[Touch(file, "edit") for file in files])
    elif kind == "subtask":
        yield Event("system", as_str(part.get("prompt")), label="subtask")
    elif kind == "error":
        yield Event("system", text, label="error")
    elif kind not in MARKERS:
        yield Unknown(f"part/{kind}")


def _tool(part: dict[str, Any]) -> Iterator[Event]:
    state = as_dict(part.get("state"))
    metadata = as_dict(state.get("metadata"))
    name = as_str(part.get("tool") or part.get("name"))
    call_id = as_str(part.get("callID") or part.get("id") or part.get("call_id"))
    yield tool_call(name, state.get("input"), call_id)
    # A command that was killed, or ran out of time, has null for its exit code.
    has_bad_exit = state.get("status") == "completed" and metadata.get("exit", 0) != 0
    failed = state.get("status") == "error" or has_bad_exit or bool(metadata.get("exit")) or name == STAND_IN_TOOL
    text = content_text(state.get("output") or state.get("content"))
    if error := _error_text(state.get("error")):
        text_so_far = text or as_str(metadata.get("output"))
        text = error if text_so_far in error else f"{error}\n{text_so_far}"
    if text or failed:
        yield Event("tool_result", text, call_id=call_id, failed=failed)


def _error_text(error: object) -> str:
    fields = as_dict(error)
    return as_str(as_dict(fields.get("data")).get("message") or fields.get("message") or fields.get("name") or error)
