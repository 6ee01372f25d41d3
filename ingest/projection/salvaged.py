"""The record that stands in for a lost one: the events that the index had from it."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import orjson

from conversations import models
from conversations import provider as api
from conversations.truth.lines import Content

LABEL = "salvaged"
KEPT_LABELS = (models.Event.ECHO, "task", "document", "command")  # These decide how an event is shown or searched.
COPIED = ("number", "kind", "text", "at", "label", "tool", "model", "failed", "inherited")


def record_of(events: Iterable[models.Event], log_id: str) -> Content:
    saved = [
        {name: getattr(event, name) for name in COPIED}
        | {
            "abandoned": event.standing == models.Event.Standing.ABANDONED,
            "agent": None if event.thread.uid == log_id else event.thread.session_id,
            "cwd": event.thread.project,
            "touches": list(event.touches.values_list("path", "operation")),
        }
        for event in events
    ]
    return Content(orjson.dumps({"salvaged_events": saved}), b"\n", salvaged=True)


def events_in(content: Content) -> Iterator[tuple[int, api.Event]]:
    for saved in orjson.loads(content.inline)["salvaged_events"]:
        number = saved.pop("number")
        saved["at"] = saved["at"] and datetime.fromisoformat(saved["at"])
        saved["label"] = saved["label"] if saved["label"] in KEPT_LABELS else LABEL
        saved["touches"] = [api.Touch(*touch) for touch in saved["touches"]]
        yield number, api.Event(**saved)
