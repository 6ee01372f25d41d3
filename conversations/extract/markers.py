"""Marks the few events from which commitments are worked out, so that they are found without reading every thread."""

import re

from conversations.extract import todos
from conversations.models import Event

# As `git commit` prints it.
COMMITTED = re.compile(
    r"^\[([^\s\]]{1,200})[^\]\n]{0,20} ([0-9a-f]{7,40})\] (.+)$(?=\n(?: \w+: .*\n)* \d+ files? changed)", re.MULTILINE
)
TODO, PROMISE, COMMIT = Event.Cue.TODO.value, Event.Cue.PROMISE.value, Event.Cue.COMMIT.value


def of(kind: str, tool: str, text: str) -> str | None:
    if kind == "tool":
        return TODO if tool.lower() in todos.TOOLS else None
    if kind == "user":
        from conversations.extract import promises  # A pass with nothing new need not compile its patterns.

        return PROMISE if promises.in_prompt(text) else None
    return COMMIT if kind in ("tool_result", "system") and " changed" in text and COMMITTED.search(text) else None
