"""The account export of claude.ai, and single conversations as browser extensions save them."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from conversations.provider import (
    Bundle,
    Event,
    Facts,
    Item,
    Kind,
    SourceError,
    Title,
    Unknown,
    as_dict,
    as_str,
    block_events,
    dicts,
    moment,
)
from ingest.providers.exports.account import AccountExport
from ingest.providers.exports.tree import Message, TreeParser, attachment, in_turns

SPEAKERS: dict[str, Kind] = {"human": "user", "assistant": "assistant"}
SPOKEN_BLOCKS = ("text", "voice_note", "thinking", "redacted_thinking", "tool_use", "tool_result", "image", "document")
BOOKKEEPING_BLOCKS = ("token_budget", "injected_prompt_block")
MANIFEST_HEAD_BYTES = 1 << 16


class ClaudeAiParser(TreeParser):
    def header(self, conversation: dict[str, Any]) -> Iterator[Item]:
        self.current_leaf = as_str(conversation.get("current_leaf_message_uuid"))
        yield Facts(model=as_str(conversation.get("model")), at=moment(conversation.get("created_at")))
        if title := as_str(conversation.get("name")):
            yield Title(title)

    def message(self, key: str, data: dict[str, Any]) -> Message:
        parent = as_str(data.get("parent_message_uuid"))
        sender = as_str(data.get("sender"))
        return Message(key, parent, moment(data.get("created_at")), sender=sender)

    def link(self) -> None:
        if all(message.at and not message.parent for message in self.messages):
            self.messages = in_turns(self.messages)  # Some list their messages in no order.
        # Older exports have only their order, in which a second message from one sender replaces the first.
        for before, message in pairwise(self.messages):
            message.parent = message.parent or (before.parent if before.sender == message.sender else before.id)
        if self.messages and not self.current_leaf and not self.messages[0].parent:
            self.current_leaf = self.messages[-1].id

    def content(self, data: dict[str, Any]) -> Iterator[Event | Unknown]:
        speaker = SPEAKERS.get(as_str(data.get("sender")))
        if speaker is None:
            yield Unknown(f"sender/{as_str(data.get('sender'))}")
            return
        items = [item for block in dicts(data.get("content")) for item in _block(block, speaker)]
        if not any(isinstance(item, Event) and item.text for item in items):
            yield Event(speaker, as_str(data.get("text")))
        yield from items
        for upload in dicts(data.get("attachments")) + dicts(data.get("files")):
            yield attachment(as_str(upload.get("file_name")), as_str(upload.get("extracted_content")))
        citations = [citation for block in dicts(data.get("content")) for citation in dicts(block.get("citations"))]
        addresses = dict.fromkeys(as_str(as_dict(cited.get("details", cited)).get("url")) for cited in citations)
        yield Event("system", "\n".join(filter(None, addresses)), label="sources")


def _block(block: dict[str, Any], speaker: Kind) -> Iterator[Event | Unknown]:
    kind = as_str(block.get("type"))
    if kind in SPOKEN_BLOCKS:
        for event in block_events(block, speaker):
            # The tools work in a sandbox, so their paths are not this machine's.
            event.tool = as_str(block.get("name"))
            event.touches = ()
            yield event
    elif kind not in BOOKKEEPING_BLOCKS:
        yield Unknown(f"block/{kind}")


class ClaudeAi(AccountExport):
    name = "claude-ai"
    version = 2
    parser = ClaudeAiParser
    url = "https://claude.ai/chat/"
    messages = "chat_messages"
    message_key = "uuid"

    def id_of(self, conversation: dict[str, Any]) -> str:
        return as_str(conversation.get("uuid"))

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("updated_at")) or moment(data.get("created_at"))

    def claim(self, path: Path) -> Bundle | None:
        bundle = super().claim(path)
        if not bundle and _is_lone_manifest(path):
            raise SourceError("it is only a manifest. Download the ZIPs that it lists, and name those")
        return bundle


def _is_lone_manifest(path: Path) -> bool:
    if not path.match("manifest-*.json") or any(path.parent.glob("conversations*")):
        return False
    with path.open("rb") as file:
        head = file.read(MANIFEST_HEAD_BYTES)
    return b"https:" in head and b"conversations" in head
