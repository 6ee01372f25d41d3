"""Which of a thread's events a request asks for. A turn runs from one prompt to the next."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Q, QuerySet

from conversations.lib.errors import NotFoundError
from conversations.models import OPENS_TURN, Event, Thread, addresses
from retrieval.reading.request import ReadRequest

CHAT = OPENS_TURN | Q(kind="assistant")


class Turns:
    def __init__(self, thread: Thread) -> None:
        first, self.end = addresses.events_of(thread.pk)
        self.prompts = sorted(Event.objects.filter(OPENS_TURN, thread=thread).values_list("pk", flat=True))
        # What comes before the first prompt belongs to the first turn.
        self.starts = [first, *self.prompts[1:]]

    def __len__(self) -> int:
        return len(self.starts)

    def containing(self, event: int) -> int:
        return bisect_right(self.starts, event) - 1

    def span(self, first: int, stop: int) -> Q:
        """Matches the events of the turns from `first` up to, but not including, `stop`."""
        if first >= min(stop, len(self)):
            return Q(pk__in=[])
        last_event = self.starts[stop] - 1 if stop < len(self) else self.end
        return Q(pk__range=(self.starts[first], last_event))

    def window(self, request: ReadRequest, start: int = 0) -> tuple[int, int]:
        """Returns the first turn that the offset and limit ask for, and the one after the last."""
        first = max(0, len(self) + request.offset) if request.offset < 0 else request.offset
        first = max(first, start)
        return first, min(len(self), first + request.limit)


@dataclass
class EventSelection:
    request: ReadRequest
    turns: Turns
    events: QuerySet[Event]
    target: Event | None = None
    next_turn: int | None = None  # where to go on when these events have been read

    def arguments(self, **changes: Any) -> dict[str, Any]:
        """Returns the arguments of a call like this one, leaving out those that are the defaults."""
        request = replace(self.request, **changes)
        defaults = ReadRequest(thread_id="")
        return {name: value for name, value in vars(request).items() if value != getattr(defaults, name)}

    def following(self) -> dict[str, Any] | None:
        if self.next_turn is None:
            return None
        return self.arguments(offset=self.next_turn, after_event=None, from_char=0)


def numbered(thread: Thread, number: int) -> Event:
    event = Event.objects.filter(thread=thread, number=number).first() if 0 < number < 2**62 else None
    if event is None:
        raise NotFoundError(f"Thread {thread.uid} has no event {number}. The summary `toc` lists its prompts' numbers.")
    return event


def own_start(thread: Thread) -> int:
    """Returns the key of a sub-agent's task, if its parent's history comes before that, and otherwise 0."""
    if not thread.is_agent:
        return 0
    prompts = Event.objects.filter(OPENS_TURN, thread=thread).order_by("pk").values_list("pk", flat=True)
    task = prompts.filter(inherited=False).first()
    return task if task and task != prompts.first() else 0


def select(thread: Thread, request: ReadRequest) -> EventSelection:
    request = replace(request, thread_id=thread.uid)
    turns = Turns(thread)
    shown = _kinds(request)
    after = numbered(thread, request.after_event).pk if request.after_event else 0
    selection = EventSelection(request, turns, Event.objects.none())
    if request.around_event is not None:
        selection.target = numbered(thread, request.around_event)
        turn = turns.containing(selection.target.pk)
        reach = request.context_turns
        within = turns.span(max(0, turn - reach), turn + reach + 1)
        if shown:  # An empty condition already shows everything.
            shown |= Q(pk=selection.target.pk)
        if request.from_char and not after:
            after = selection.target.pk - 1
    elif request.view == "last":
        replies = thread.events.filter(kind="assistant").order_by("-pk").values_list("pk", flat=True)
        within = Q(pk=replies.filter(standing="").first() or replies.first())
    elif request.view == "ends":
        reach = max(1, request.context_turns)
        first = turns.containing(own_start(thread) or turns.starts[0])
        within = turns.span(first, first + reach) | turns.span(max(0, len(turns) - reach), len(turns))
    else:
        start = after + 1 if after else 0
        if not (after or request.offset or request.summary or request.view == "full"):
            start = own_start(thread)
        first, stop = turns.window(request, turns.containing(start) if start else 0)
        within = turns.span(first, stop)
        selection.next_turn = stop if stop < len(turns) else None
    selection.events = Event.objects.filter(within, shown, pk__gt=after).order_by("pk")
    return selection


def _kinds(request: ReadRequest) -> Q:
    if request.view == "full":
        return ~Q(kind="tool_result") if request.tool_results is False else Q()
    kinds = Q(kind="user") if request.view == "user" else CHAT
    if request.tool_results:
        kinds |= Q(kind__in=["tool", "tool_result"])
    return kinds
