"""What Goose's messages say, and which of them a compaction wrote."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any, Self

from conversations.provider import (
    Event,
    Item,
    Kind,
    Operation,
    Record,
    Touch,
    Unknown,
    as_dict,
    as_list,
    as_str,
    content_text,
    dicts,
    loads,
    moment,
    tool_call,
)

NOTICES = {"systemNotification", "contextLengthExceeded", "summarizationRequested", "conversationCompacted", "error"}
BOOKKEEPING = {"toolConfirmationRequest", "actionRequired", "redactedThinking"}
DECLINED = "The user has declined to run this tool"
EDITOR_OPERATIONS: dict[str, Operation] = {"view": "read", "write": "write"}  # Its other commands edit.


@dataclass
class Message:
    record: Record
    place: int
    role: str
    at: datetime | None
    blocks: list[dict[str, Any]]
    metadata: dict[str, Any]

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Reads a row of the database, or a line of a file."""
        fields = as_dict(record.data)
        return cls(
            record,
            place=int(record.key.rpartition("/")[2]),
            role=as_str(fields.get("role")),
            at=moment(fields.get("created_timestamp") or fields.get("created")),
            blocks=dicts(fields.get("content") or loads(as_str(fields.get("content_json")))),
            metadata=as_dict(fields.get("metadata") or loads(as_str(fields.get("metadata_json")))),
        )

    @property
    def text(self) -> str:
        return "\n".join(as_str(block.get("text")) for block in self.blocks if block.get("type") == "text")

    @property
    def is_hidden(self) -> bool:
        return self.metadata.get("userVisible") is False

    @property
    def model(self) -> str:
        inference = as_dict(self.metadata.get("inference"))
        return as_str(inference.get("resolvedModel") or inference.get("requestedModel"))


def conversation(messages: list[Message]) -> Iterator[Item]:
    """A compaction adds a hidden summary in the user's name, a hidden reply, and a copy of the last prompt."""
    summaries = {first.place for first, second in pairwise(messages) if _is_compaction(first, second)}
    shown_prompts = {message.text for message in messages if message.role == "user" and not message.is_hidden}
    last_prompt = ""
    for message in messages:
        speaker: Kind = "assistant"
        if message.role == "user" and message.text:
            is_copy = message.place - 2 in summaries and message.text == last_prompt
            if is_copy or (message.is_hidden and message.text in shown_prompts):
                continue
            if not message.is_hidden:
                last_prompt = message.text
        if message.place in summaries:
            speaker = "summary"
        elif message.is_hidden:
            speaker = "system"
        elif message.role == "user":
            speaker = "user"
        yield from _message_items(message, speaker)


def _is_compaction(first: Message, second: Message) -> bool:
    is_hidden = first.is_hidden and second.is_hidden
    return is_hidden and first.role == "user" and second.role == "assistant" and "summary" in second.text


def _message_items(message: Message, speaker: Kind) -> Iterator[Item]:
    for position, block in enumerate(message.blocks):
        for item in _block_items(block, speaker):
            item.record = message.record
            if isinstance(item, Event):
                # A fork copies messages with their times, and so does a compaction.
                item.id = f"{message.at}/{message.place}/{position}/{item.kind}" if message.at else None
                item.at = message.at
                item.model = message.model
            yield item


def _block_items(block: dict[str, Any], speaker: Kind) -> Iterator[Event | Unknown]:
    kind = as_str(block.get("type"))
    if kind in ("text", "image", "document"):
        yield Event(speaker if _is_for(block, "user") else "system", content_text(block))
    elif kind in ("thinking", "reasoning"):
        yield Event("thinking", as_str(block.get("thinking") or block.get("text")))
    elif kind in ("toolRequest", "frontendToolRequest"):
        yield _call(as_dict(block.get("toolCall")), as_str(block.get("id")))
    elif kind == "toolResponse":
        yield _result(as_dict(block.get("toolResult")), as_str(block.get("id")))
    elif kind in NOTICES:
        yield Event("system", as_str(block.get("msg") or block.get("message")), label="notice")
    elif kind not in BOOKKEEPING:
        yield Unknown(f"content/{kind}")


def _is_for(block: dict[str, Any], reader: str) -> bool:
    audience = as_list(as_dict(block.get("annotations")).get("audience"))
    return not audience or reader in audience


def _call(request: dict[str, Any], call_id: str) -> Event:
    if request.get("status") == "error":
        return tool_call("invalid", request.get("error"), call_id)
    call = as_dict(request.get("value"))
    name = as_str(call.get("name"))
    arguments = as_dict(call.get("arguments"))
    event = tool_call(name, arguments, call_id)
    if name.endswith("text_editor") and (path := as_str(arguments.get("path"))):
        event.touches = [Touch(path, EDITOR_OPERATIONS.get(as_str(arguments.get("command")), "edit"))]
    return event


def _result(response: dict[str, Any], call_id: str) -> Event:
    if response.get("status") == "error":
        return Event("tool_result", content_text(response.get("error")), call_id=call_id, failed=True)
    outcome = as_dict(response.get("value"))
    blocks = dicts(outcome.get("content") or response.get("value"))  # Early versions hold the bare list.
    # Many tools say the same twice: once for the model, and once for the screen.
    blocks = [block for block in blocks if _is_for(block, "assistant")] or blocks
    text = content_text([block.get("resource", block) for block in blocks])
    failed = bool(outcome.get("isError")) or text.startswith(DECLINED)
    return Event("tool_result", text, call_id=call_id, failed=failed)
