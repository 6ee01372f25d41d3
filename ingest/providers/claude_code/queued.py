"""Recovers the prompts, typed mid-turn, that only the queue's own records hold.

Most queued prompts are written again when they are delivered, and that copy is the event. So a prompt waits here until
it is clear that no copy will come.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from conversations.provider import Event, Record, as_str, content_text, moment
from ingest.providers.claude_code import prompts

MAX_WAITING = 50
# A slash command gets a line of its own when it runs. The other is how old versions queued a finished task.
NOT_A_PROMPT = re.compile(r'/[\w:-]+(?:\s|$)|{"task_id":')


@dataclass
class _Waiting:
    text: str
    typed_at: str  # All times are spelt alike, so they compare as text.
    key: str
    line: int
    offset: int
    removed_at: str = ""  # when it was handed to the model

    def event(self) -> Event:
        record = Record("transcript", self.key, b"", None, self.line, self.offset)
        at = moment(self.typed_at)
        return Event("user", self.text, at, id=f"queued/{self.typed_at}", label="queued", record=record)


class Queue:
    """Keeps what it remembers in `state`, as JSON."""

    def __init__(self, state: dict[str, Any]) -> None:
        self.saved: list[dict[str, Any]] = state.setdefault("queue", [])

    def operate(self, record: Record) -> list[Event]:
        operation = record.data.get("operation")
        at = as_str(record.data.get("timestamp"))
        content = content_text(record.data.get("content") or "")
        typed = prompts.typed(prompts.pieces(content))
        if operation == "enqueue":
            if typed and not NOT_A_PROMPT.match(typed) and not prompts.sender(content, {}):
                self.saved.append(vars(_Waiting(typed, at, record.key, record.line, record.offset)))
            return self.release_all() if len(self.saved) > MAX_WAITING else []
        queued = [waiting for waiting in self._waiting() if not waiting.removed_at]
        meant = next((waiting for waiting in queued if not content or waiting.text == typed), None)
        if meant and operation == "remove":
            self.saved[self.saved.index(vars(meant))]["removed_at"] = at
        elif meant:  # It is about to get a line of its own, or has gone back to the editor.
            self.saved.remove(vars(meant))
        return []

    def note_delivery(self, typed: str, at: str, *, is_mid_turn: bool) -> list[Event]:
        """Takes a prompt that has a record of its own, and returns those that it shows to have none."""
        waiting = self._waiting()
        copy = next((prompt for prompt in waiting if prompt.text == typed), None)
        copy = copy or next((prompt for prompt in waiting if prompt.text in typed), None)
        if is_mid_turn:  # Its text may have changed on the way, as when a paste is filled in.
            copy = copy or next((prompt for prompt in waiting if prompt.removed_at), None)
        if copy:
            self.saved.remove(vars(copy))
        if copy or is_mid_turn:
            return []
        return self._release(lambda prompt: prompt.typed_at < at)

    def note_reply(self, at: str) -> list[Event]:
        """Goes by time, since a reply's lines may be written after a removal that they came before."""
        return self._release(lambda prompt: bool(prompt.removed_at) and prompt.removed_at < at)

    def release_all(self) -> list[Event]:
        return self._release(lambda prompt: True)

    def _waiting(self) -> list[_Waiting]:
        return [_Waiting(**fields) for fields in self.saved]

    def _release(self, is_due: Callable[[_Waiting], bool]) -> list[Event]:
        waiting = self._waiting()
        self.saved[:] = [vars(prompt) for prompt in waiting if not is_due(prompt)]
        return [prompt.event() for prompt in waiting if is_due(prompt)]
