"""Replays VS Code's log of changes to a chat."""

from typing import Any

from conversations.provider import Record, as_dict, as_list, dicts

WHOLE, SET, PUSH, DELETE = range(4)
# Set on each request and each piece of a response: the record that brought it, which numbers its events.
ORIGIN = "\0origin"


class Chat:
    def __init__(self) -> None:
        self.value: dict[str, Any] = {}
        self.ever: dict[str, dict[str, Any]] = {}  # the last state of every request, also of those that were undone

    @property
    def requests(self) -> list[dict[str, Any]]:
        return dicts(self.value.get("requests"))

    def apply(self, record: Record) -> bool:
        """Returns False for a change that is of an unknown kind, or that does not fit."""
        change = record.data
        if change.get("kind") == WHOLE:
            self.value = as_dict(change.get("v"))
        else:
            try:
                _patch(self.value, change)
            except (LookupError, TypeError, ValueError, AttributeError):
                return False
        for position, request in enumerate(self.requests):
            self.ever[str(request.get("requestId", position))] = request
            for piece in (request, *dicts(request.get("response"))):
                if not isinstance(piece.get(ORIGIN), Record):
                    piece[ORIGIN] = record
        return True


def _patch(target: Any, change: dict[str, Any]) -> None:
    *path, last = change["k"]
    for step in path:
        target = target.setdefault(step, {}) if isinstance(target, dict) else target[step]
    if change["kind"] == SET:
        target[last] = change.get("v")
    elif change["kind"] == PUSH:
        held = as_list(target.get(last) if isinstance(target, dict) else target[last])
        target[last] = held[: change.get("i")] + as_list(change.get("v"))
    elif change["kind"] == DELETE:
        target[last] = None
    else:
        raise ValueError(change["kind"])
