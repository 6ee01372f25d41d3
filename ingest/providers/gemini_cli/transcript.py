"""Replays one of a session's files, keeping what a rewind or a compaction took out of it."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from conversations.provider import Record, as_list, as_str, dicts
from ingest.providers.gemini_cli.messages import NOTICES, SNAPSHOT_REPLY, gist, is_snapshot, shown_text


@dataclass
class StoredMessage:
    data: dict[str, Any]
    record: Record  # where it first appeared, so that its events keep their numbers when it is updated
    abandoned: bool = False
    is_held: bool = True  # whether the harness still has it
    is_snapshot: bool = False  # the model's summary of the chat, which a compaction files as the user's
    original: str = ""  # the key of the message that it repeats, if a compaction wrote it


@dataclass
class Transcript:
    header: dict[str, Any] = field(default_factory=dict)
    messages: dict[str, StoredMessage] = field(default_factory=dict)
    new_snapshot: str = ""  # the key of one whose compaction has not yet said which messages it replaces

    def put(self, data: dict[str, Any], record: Record) -> None:
        key = _key(data, record)
        old = self.messages.get(key)
        if old is None:
            self._add(key, StoredMessage(data, record))
            return
        if not shown_text(data).startswith(shown_text(old.data)):
            replaced = {name: old.data.get(name) for name in ("type", "timestamp", "content", "displayContent")}
            self.messages[f"{key}@{record.line}"] = StoredMessage(replaced, record, abandoned=True, is_held=False)
        self.messages[key] = replace(old, data=data, abandoned=False, is_held=True)

    def _add(self, key: str, message: StoredMessage) -> None:
        previous = next(reversed(self.messages), "")
        self.messages[key] = message
        if is_snapshot(message.data):
            self._note_snapshot(key)
        elif previous and message.data.get("type") == "gemini" and shown_text(message.data) == SNAPSHOT_REPLY:
            self._note_snapshot(previous)

    def _note_snapshot(self, key: str) -> None:
        self.messages[key].is_snapshot = True
        self.new_snapshot = key

    def update(self, fields: dict[str, Any], record: Record) -> None:
        if "projectHash" in fields and fields.get("sessionId") != self.header.get("sessionId"):
            # Another session's file was joined to this one, and what it does says nothing of these messages.
            for message in self.messages.values():
                message.is_held = False
        self.header |= fields
        if isinstance(fields.get("messages"), list):
            history = dicts(fields["messages"])
            for data in history:
                self.put(data, record)
            self._remove(self.messages.keys() - {_key(data, record) for data in history})

    def patch(self, changes: dict[str, Any]) -> None:
        """Its `updates` and `orderIds` only reshape what the model is sent. What was said is as it was recorded."""
        if removed := set(map(as_str, as_list(changes.get("removeIds")))):
            self._remove(removed)

    def rewind(self, key: str) -> None:
        keys = list(self.messages)
        for removed in keys[keys.index(key) if key in self.messages else 0 :]:
            self._abandon(self.messages[removed])

    def _abandon(self, message: StoredMessage) -> None:
        message.abandoned = True
        message.is_held = False
        if message.original:
            self.messages[message.original].abandoned = True

    def _remove(self, keys: set[str]) -> None:
        """Only the end of a chat can be taken back. Anything earlier that goes was dropped to save room."""
        held = {key: message for key, message in self.messages.items() if message.is_held}
        if self.new_snapshot:
            self._match_repeats(held, keys)
        else:
            for key, message in reversed(held.items()):
                if key not in keys:
                    break
                if message.data.get("type") not in NOTICES:  # A resume drops those, since no model is sent them.
                    self._abandon(message)
        for key in keys & held.keys():
            held[key].is_held = False
        self.new_snapshot = ""

    def _match_repeats(self, held: dict[str, StoredMessage], removed: set[str]) -> None:
        """A compaction writes the latest turns again after its snapshot, with new ids and times."""
        originals: dict[str, list[str]] = defaultdict(list)
        for key, message in held.items():
            if key in removed:
                originals[gist(message.data)].append(message.original or key)
        for key, message in reversed(held.items()):
            if key == self.new_snapshot:
                break
            if key not in removed and (same := originals[gist(message.data)]):
                message.original = same.pop()


def _key(message: dict[str, Any], record: Record) -> str:
    return as_str(message.get("id")) or f"{record.part}/{record.key}"
