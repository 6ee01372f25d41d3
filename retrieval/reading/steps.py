"""The work inside a fold. A call, its output and the calls that continue it are one step."""

from collections.abc import Callable
from dataclasses import dataclass, field

from django.db.models import Q

from conversations.masking import masked, masked_line
from conversations.models import Call, Event, Outcome, Thread
from conversations.models.fields import among
from retrieval.reading import subagents
from retrieval.reading.display import DisplayedEvent, duration

SUBJECT_WIDTH = 160

Display = Callable[[Event], DisplayedEvent]


@dataclass
class Step:
    shown: DisplayedEvent
    call: Call | None = None
    sequels: list[DisplayedEvent] = field(default_factory=list)  # its outputs, and the calls that waited for them
    started: list[Thread] = field(default_factory=list)  # sub-agents

    @property
    def is_command(self) -> bool:
        return self.call is not None and self.call.is_shell

    @property
    def subject(self) -> str:
        if self.call and self.call.command:
            command = masked(self.call.command, 0, 4 * SUBJECT_WIDTH)
            return masked_line(self.shown.within_project(command), SUBJECT_WIDTH)
        return self.shown.preview

    @property
    def has_failed(self) -> bool:
        return self.call.outcome == Outcome.FAILED if self.call else self.shown.event.failed

    @property
    def took(self) -> str:
        return duration(self.call.duration_ms / 1000) if self.call and self.call.duration_ms else ""


def key_of_step(event: Event) -> int:
    """Returns the key of the event under which this one is shown, which for most is their own."""
    call = Call.objects.filter(Q(pk=event.pk) | Q(result=event.pk)).first()
    return (call.continues_id or call.pk) if call else event.pk


def steps_between(thread: Thread, first: int, last: int, display: Display = DisplayedEvent) -> list[Step]:
    """Lists the steps that start within a range of keys. Their outputs come along from wherever they are."""

    def displayed(event: Event) -> DisplayedEvent:
        event.thread = thread  # Spares a query for each.
        return display(event)

    events = Event.objects.filter(pk__range=(first, last), answered_call=None, call__continues=None)
    steps = {event.pk: Step(displayed(event)) for event in events.order_by("pk")}
    keys = among(list(steps))
    calls = Call.objects.filter(Q(pk__in=keys) | Q(continues__in=keys)).select_related("event", "result")
    for call in calls.order_by("pk"):
        if call.continues_id:
            step = steps[call.continues_id]
            step.sequels.append(displayed(call.event))
        else:
            step = steps[call.pk]
            step.call = call
        if call.result:
            step.sequels.append(displayed(call.result))
    if any(subagents.may_start_one(step.shown.event) for step in steps.values()):
        for child, start in subagents.starting_calls(thread, list(subagents.children_of(thread))):
            if start.pk in steps:
                steps[start.pk].started.append(child)
    return list(steps.values())
