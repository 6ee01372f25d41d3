"""Marks the few events from which commitments are worked out, so that they are found without reading every thread."""

from conversations.models import Event
from conversations.models.markers import COMMIT_OUTPUT, TODO_TOOLS

TODO = Event.Marker.TODO.value
PROMISE = Event.Marker.PROMISE.value
COMMIT = Event.Marker.COMMIT.value


def of(kind: str, tool: str, text: str) -> str | None:
    """Returns the marker that an event gets, if any."""
    if kind == "tool" and tool.lower() in TODO_TOOLS:
        return TODO
    if kind == "user":
        from conversations.lib.english import promises  # A pass with nothing new need not compile its patterns.

        return PROMISE if promises.in_prompt(text) else None
    if kind in ("tool_result", "system") and " changed" in text and COMMIT_OUTPUT.search(text):
        return COMMIT
    return None
