"""Events that outlived their record: an index had them when the record was lost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import cast, get_args

import orjson

from conversations import models
from conversations import provider as api
from conversations.provider.items import Kind
from conversations.provider.parser import EVENTS_PER_LINE, OVERFLOW
from conversations.truth.lines import Content
from conversations.truth.salvage import SalvagedEvent

LABEL = "salvaged"
MERGED = "merged"  # the key of a record that has no slot, and came from another archive
KEPT_LABELS = (models.Event.ECHO, "task", "document", "command")  # These decide how an event is shown or searched.


def record_of(events: list[SalvagedEvent]) -> Content:
    return Content(orjson.dumps({"salvaged_events": [event.as_json() for event in events]}), b"\n", salvaged=True)


def saved_in(content: Content) -> list[SalvagedEvent]:
    return [SalvagedEvent.from_json(saved) for saved in orjson.loads(content.inline)["salvaged_events"]]


def events_in(content: Content, line: int) -> Iterator[tuple[int, api.Event]]:
    """A merge may have put the record on another line than the one that it was salvaged for."""
    for saved in saved_in(content):
        moved_by = line - line_of(saved.number)
        yield saved.number + moved_by * EVENTS_PER_LINE, event_of(saved)


def renumbered(events: list[SalvagedEvent], line: int) -> Iterator[SalvagedEvent]:
    """Another archive's numbers would clash with this one's."""
    for position, saved in enumerate(events):
        hundreds, rest = divmod(position, EVENTS_PER_LINE)
        yield replace(saved, number=hundreds * OVERFLOW + line * EVENTS_PER_LINE + rest)


def event_of(saved: SalvagedEvent) -> api.Event:
    """The index that it came from may have been damaged too, and a garbled kind or time must not cost the text."""
    return api.Event(
        cast(Kind, saved.kind) if saved.kind in get_args(Kind) else "system",
        saved.text,
        _time(saved.at),
        label=saved.label if saved.label in KEPT_LABELS else LABEL,
        touches=[api.Touch(path, cast(api.Operation, operation)) for path, operation in saved.touches],
        tool=saved.tool,
        model=saved.model,
        failed=saved.failed,
        inherited=saved.inherited,
        abandoned=saved.abandoned,
        agent=saved.agent,
        cwd=saved.cwd,
        **{name: value for name, value in saved.others.items() if name in models.ADDED_EVENT_FIELDS},
    )


def line_of(number: int) -> int:
    """See "Addresses" in docs/format.md."""
    return number % OVERFLOW // EVENTS_PER_LINE


def by_line(events: Iterable[SalvagedEvent]) -> dict[int, list[SalvagedEvent]]:
    found = defaultdict(list)
    for saved in events:
        found[line_of(saved.number)].append(saved)
    return dict(found)


def lacking(saved_events: Iterable[SalvagedEvent], given: Iterable[tuple[int, api.Event]]) -> list[SalvagedEvent]:
    """The saved events that are not among those that the log gives, under their own numbers or under new ones."""
    texts = {}
    said: Counter[tuple[object, ...]] = Counter()
    saved_by_number = {saved.number: saved for saved in saved_events}
    for number, event in given:
        texts[number] = event.text
        if number not in saved_by_number:
            said[event.agent, event.at, event.text] += 1
    lines = set(map(line_of, texts))
    found = []
    for number, saved in saved_by_number.items():
        if line_of(number) in lines:
            # The record is there, but the line that completed it may not be.
            text = texts.get(number, saved.text)
            if text != saved.text and saved.text.startswith(text):
                found.append(saved)
        elif said[key := (saved.agent, _time(saved.at), saved.text)]:
            said[key] -= 1
        else:
            found.append(saved)
    return found


def _time(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if text else None
    except ValueError:
        return None
