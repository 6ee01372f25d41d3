"""The stretch of a thread that a page holds: its prompts and conclusions, with the work between them folded."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import QuerySet

from conversations.models import CHANGES, Event, Outcome, Thread, Touch, addresses
from conversations.models.fields import among
from retrieval.reading.display import DisplayedEvent, duration
from retrieval.reading.steps import Display, Step, key_of_step, steps_between

PARTS_IN_WINDOW = 90
PARTS_BEFORE_TARGET = 6
# These two bound the cost of a page and of opening a fold, however long a turn is.
MAX_EVENTS_IN_WINDOW = 1500
MAX_EVENTS_IN_FOLD = 400
# A fold counts its calls. One without any counts its other events.
CALL_NOUNS = ("command", "edit", "tool call")
NOUNS_BY_KIND = {"thinking": "thought", "tool_result": "output", "user": "message", "assistant": "message"}


class Row(NamedTuple):
    """What decides where an event goes. It is much cheaper to read than the event."""

    key: int
    number: int
    kind: str
    opens_turn: bool
    failed: bool
    answers: int | None
    continues: int | None
    outcome: str | None
    is_shell: bool | None

    @property
    def is_step(self) -> bool:
        """A result, and a call that continues another, are shown within the first call."""
        return self.answers is None and self.continues is None


COLUMNS = (
    "pk",
    "number",
    "kind",
    "opens_turn",
    "failed",
    "answered_call",
    "call__continues",
    "call__outcome",
    "call__is_shell",
)


@dataclass
class Run:
    """One message, or the work between two."""

    rows: list[Row]
    is_message: bool


@dataclass
class Fold:
    first: Row
    last: Row
    counts: list[str]
    failures: int
    unfinished: int
    took: str
    steps: list[Step] = field(default_factory=list)  # Empty until the fold is opened.

    is_fold = True

    @property
    def position(self) -> int:
        return addresses.position_of(self.first.key)


@dataclass
class Window:
    """`first` and `last` are the numbers of its outermost events, or 0 if it has none."""

    parts: list[DisplayedEvent | Fold]
    first: int = 0
    last: int = 0
    has_earlier: bool = False
    has_later: bool = False

    @property
    def folds(self) -> list[Fold]:
        return [part for part in self.parts if isinstance(part, Fold)]


def whole(thread: Thread, display: Display) -> Window:
    return _window(thread, _runs(_rows(thread.events.order_by("pk"))), display)


def starting_at(thread: Thread, key: int) -> Window:
    return _window(thread, _runs_from(thread, key)[:PARTS_IN_WINDOW])


def before(thread: Thread, key: int | None = None) -> Window:
    """Without a key, the window is the thread's end."""
    earlier = _between(thread, last=key - 1) if key else thread.events
    rows = _rows(earlier.order_by("-pk")[:MAX_EVENTS_IN_WINDOW])[::-1]
    runs = _runs(rows)
    if len(rows) == MAX_EVENTS_IN_WINDOW:
        del runs[0]  # It may have been cut.
    return _window(thread, runs[-PARTS_IN_WINDOW:])


def around(thread: Thread, event: Event) -> Window:
    """The fold that holds the event comes with its steps."""
    key = key_of_step(event)
    runs = _runs_from(thread, key - MAX_EVENTS_IN_FOLD - PARTS_BEFORE_TARGET)
    target = next(place for place, run in enumerate(runs) if run.rows[-1].key >= key)
    is_first_cut = addresses.position_of(runs[0].rows[0].key) > 1 and target > 0
    start = max(1 if is_first_cut else 0, target - PARTS_BEFORE_TARGET)
    window = _window(thread, runs[start : start + PARTS_IN_WINDOW])
    for fold in window.folds:
        if fold.first.key <= key <= fold.last.key:
            fold.steps = steps_between(thread, fold.first.key, fold.last.key)
    return window


def _between(thread: Thread, first: int = 0, last: int | None = None) -> QuerySet[Event]:
    """Makes one range of keys. Given two, SQLite might walk the wider."""
    lowest, highest = addresses.events_of(thread.pk)
    return Event.objects.filter(pk__range=(max(first, lowest), highest if last is None else last))


def _rows(events: QuerySet[Event]) -> list[Row]:
    return [Row(*values) for values in events.values_list(*COLUMNS)]


def _runs_from(thread: Thread, key: int) -> list[Run]:
    rows = _rows(_between(thread, first=key).order_by("pk")[:MAX_EVENTS_IN_WINDOW])
    runs = _runs(rows)
    if len(rows) == MAX_EVENTS_IN_WINDOW:
        del runs[-1]  # It may have been cut.
    return runs


def _runs(rows: list[Row]) -> list[Run]:
    remarks = set(_remarks(rows))
    runs: list[Run] = []
    for row in rows:
        is_message = row.opens_turn or (row.kind == "assistant" and row.key not in remarks)
        if is_message or not runs or runs[-1].is_message or len(runs[-1].rows) == MAX_EVENTS_IN_FOLD:
            runs.append(Run([], is_message))
        runs[-1].rows.append(row)
    return runs


def _remarks(rows: list[Row]) -> Iterator[int]:
    """Finds the replies that lead straight on to more work. Any other reply concludes something."""
    work_follows = False
    for row in reversed(rows):
        if row.kind == "assistant" and work_follows:
            yield row.key
        if row.kind != "thinking":
            work_follows = row.kind in ("tool", "tool_result")


def _window(thread: Thread, runs: list[Run], display: Display = DisplayedEvent) -> Window:
    if not runs:
        return Window([])
    first = runs[0].rows[0]
    last = runs[-1].rows[-1]
    ends = {row.key for run in runs for row in (run.rows[0], run.rows[-1])}
    events = {event.pk: event for event in Event.objects.filter(pk__in=among(sorted(ends)))}
    changing = Touch.objects.filter(event__gte=first.key, event__lte=last.key, operation__in=CHANGES)
    edits = set(changing.values_list("event", flat=True))
    parts: list[DisplayedEvent | Fold] = []
    for run in runs:
        if run.is_message:
            event = events[run.rows[0].key]
            event.thread = thread  # Spares a query for each.
            parts.append(display(event))
        elif any(row.is_step for row in run.rows):
            parts.append(_fold(run.rows, edits, _took(events[run.rows[0].key], events[run.rows[-1].key])))
    return Window(
        parts,
        first=first.number,
        last=last.number,
        has_earlier=_between(thread, last=first.key - 1).exists(),
        has_later=_between(thread, first=last.key + 1).exists(),
    )


def _took(first: Event, last: Event) -> str:
    return duration((last.at - first.at).total_seconds()) if first.at and last.at else ""


def _fold(rows: list[Row], edits: set[int], took: str) -> Fold:
    shown = [row for row in rows if row.is_step]
    counts = Counter(_noun(row, edits) for row in shown)
    call_nouns = [noun for noun in CALL_NOUNS if counts[noun]]
    return Fold(
        first=rows[0],
        last=rows[-1],
        counts=[_counted(counts[noun], noun) for noun in call_nouns or counts],
        failures=sum(row.outcome == Outcome.FAILED for row in shown),
        unfinished=sum(row.outcome == Outcome.NO_RESULT for row in shown),
        took=took if call_nouns else "",
    )


def _noun(row: Row, edits: set[int]) -> str:
    if row.kind != "tool":
        return NOUNS_BY_KIND.get(row.kind, "notice")
    if row.is_shell:
        return "command"
    return "edit" if row.key in edits else "tool call"


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
