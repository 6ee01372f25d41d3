"""What to show around a hit. A turn may have hundreds of events, so the room goes first to those that say the most."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q

from conversations.masking import masked, masked_line
from conversations.models import Call, Event, Outcome
from retrieval.reading.display import DisplayedEvent
from retrieval.reading.selection import CHAT, Turns
from retrieval.search.query import split_words

NEAREST_EVENTS = 150  # on each side of the hit. No more are read, however long its turn is.
OPENING = 300  # characters, by which a message can be recognised
MIN_USEFUL = 80  # characters of a message that is cut
COMMAND_WIDTH = 160
# The characters that the text adds to a message, to a message that is cut, and where events are left out.
HEADING_COST = 45
CUT_COST = 70
GAP_COST = 32
CALLS_BESIDE_HIT = 4
STEPS_BESIDE_HIT = 12
NARRATION = 200  # characters. A reply no longer than this, in mid-turn, mostly announces the next call.
FOLDED = 0
WHOLE = 10**9


@dataclass
class Excerpt:
    """The part of an event that is shown. With a length of nothing, the event is folded into one line."""

    event: Event
    start: int = 0
    length: int = 0

    @cached_property
    def whole_text(self) -> str:
        return masked(self.event.text)

    @cached_property
    def line(self) -> str:
        """Sums up a tool call. That a file could be read goes without saying, but a command's outcome does not."""
        shown = DisplayedEvent(self.event)
        call = _call_of(self.event)
        if call is None:
            return f"  e{self.event.number} {shown.name}: {shown.preview}"
        summary = masked_line(call.command, COMMAND_WIDTH) if call.is_shell else shown.preview
        outcome = f" ({call.outcome})" if call.is_shell or call.outcome != Outcome.WORKED else ""
        return f"  e{self.event.number} {shown.name}{outcome}: {summary}"

    @property
    def cost(self) -> int:
        if not self.length:
            return len(self.line) + 1
        is_cut = self.length < len(self.whole_text)
        return HEADING_COST + self.length + (CUT_COST if is_cut else 0)


@dataclass(frozen=True)
class TurnOutline:
    prompt: Event | None
    conclusion: Event | None  # its last reply


class Surroundings:
    """Shares a number of characters among the events of a hit's turn and of the turns on either side."""

    def __init__(self, hit: Event, turns: Turns, room: int) -> None:
        self.hit = hit
        self.turns = turns
        self.turn = turns.containing(hit.pk)
        self.budget = room
        self.room = room
        self.shown: dict[int, Excerpt] = {}  # by the event's primary key
        span = turns.span(max(0, self.turn - 1), self.turn + 2)
        listed = Event.objects.filter(span, CHAT | Q(kind="tool")).order_by("pk")
        self.keys = list(listed.values_list("pk", flat=True))  # of the messages and calls

    def excerpts(self, query: str) -> list[Excerpt]:
        """Returns what fits, in the thread's order."""
        for event, characters in self._by_worth():
            if event is None:
                continue
            if characters == FOLDED:
                self._fold(event)
            else:
                self._show(event, characters)
        if hit := self.shown.get(self.hit.pk):
            hit.start = _matching_start(hit, query)
        return [self.shown[key] for key in sorted(self.shown)]

    def count_between(self, first: Event, second: Event) -> int:
        """Counts the messages and calls that lie between two events."""
        return bisect_left(self.keys, second.pk) - bisect_right(self.keys, first.pk)

    def _by_worth(self) -> Iterator[tuple[Event | None, int]]:
        """Yields events with the characters that each may have by then. Many come twice: in part, and later whole."""
        current = self._outline(self.turn)
        following = self._outline(self.turn + 1)
        previous = self._outline(self.turn - 1)
        nearest = self._nearest()
        in_turn = [event for event in nearest if self.turns.containing(event.pk) == self.turn]
        replies = [event for event in in_turn if event.kind == "assistant"]
        calls = [event for event in in_turn if event.kind == "tool"]

        yield self.hit, self.budget // 2
        yield current.prompt, OPENING
        yield current.conclusion, self.budget // 5
        yield self._other_half(), self.budget // 5
        yield self.hit, WHOLE
        yield current.conclusion, WHOLE
        yield from ((call, FOLDED) for call in calls[:CALLS_BESIDE_HIT])
        yield following.prompt, OPENING
        yield current.prompt, self.budget // 4
        yield from ((reply, WHOLE) for reply in replies if len(reply.text) > NARRATION)
        yield following.conclusion, self.budget // 3
        yield from map(_step, in_turn[:STEPS_BESIDE_HIT])
        yield previous.conclusion, self.budget // 4
        yield previous.prompt, OPENING
        yield from map(_step, in_turn)
        for outline in (current, following, previous):
            yield outline.prompt, WHOLE
            yield outline.conclusion, WHOLE
        yield from map(_step, nearest)

    def _outline(self, turn: int) -> TurnOutline:
        if not 0 <= turn < len(self.turns):
            return TurnOutline(None, None)
        events = Event.objects.filter(self.turns.span(turn, turn + 1)).order_by("pk")
        replies = events.filter(kind="assistant")
        conclusion = replies.filter(standing="").last() or replies.last()
        return TurnOutline(events.filter(opens_turn=True).first(), conclusion)

    def _nearest(self) -> list[Event]:
        """Lists messages and calls by their distance from the hit. What followed it counts as nearer."""
        middle = bisect_left(self.keys, self.hit.pk)
        keys = self.keys[max(0, middle - NEAREST_EVENTS) : middle + NEAREST_EVENTS]
        return sorted(Event.objects.filter(pk__in=keys).prefetch_related("thread", "call"), key=self._distance)

    def _distance(self, event: Event) -> int:
        steps = event.pk - self.hit.pk
        return steps if steps > 0 else -2 * steps

    def _other_half(self) -> Event | None:
        """Finds the output of a hit that is a call, or the call of one that is output."""
        if call := _call_of(self.hit):
            outputs = call.outputs()
            return outputs[-1] if outputs else None
        call = Call.objects.filter(result=self.hit).first()
        if call is None:
            return None
        return Event.objects.get(pk=call.continues_id or call.pk)

    def _show(self, event: Event, characters: int) -> None:
        room = self._room_for(event)
        if room <= HEADING_COST:
            return
        excerpt = self.shown.get(event.pk) or Excerpt(event)
        length = min(characters, len(excerpt.whole_text))
        if length < len(excerpt.whole_text) or HEADING_COST + length > room:
            length = min(length, room - HEADING_COST - CUT_COST)
            if length < MIN_USEFUL:
                return
        if length > excerpt.length:
            excerpt.length = length
            self._keep(excerpt, room)

    def _fold(self, event: Event) -> None:
        if event.pk in self.shown or self.room < MIN_USEFUL:
            return
        excerpt = Excerpt(event)
        room = self._room_for(event)
        if excerpt.cost <= room:
            self._keep(excerpt, room)

    def _room_for(self, event: Event) -> int:
        """An event may have what is left and what it holds already. A new one may open a gap, or close one."""
        if excerpt := self.shown.get(event.pk):
            return self.room + excerpt.cost
        before = bisect_left(self.keys, event.pk)
        after = bisect_right(self.keys, event.pk)
        neighbours = self.keys[max(0, before - 1) : before] + self.keys[after : after + 1]
        new_gaps = 1 - len(self.shown.keys() & neighbours) if event.pk in self.keys[before:after] else 1
        return self.room - GAP_COST * new_gaps

    def _keep(self, excerpt: Excerpt, room: int) -> None:
        self.shown[excerpt.event.pk] = excerpt
        self.room = room - excerpt.cost


def _call_of(event: Event) -> Call | None:
    """An event that its provider only later reclassified as a tool call has none."""
    return getattr(event, "call", None)


def _step(event: Event) -> tuple[Event, int]:
    return event, FOLDED if event.kind == "tool" else WHOLE


def _matching_start(excerpt: Excerpt, query: str) -> int:
    """Finds where to start a cut event, so that it shows the line with the most of the query's words."""
    words = set(split_words(query.casefold()))
    text = excerpt.whole_text
    if not words or excerpt.length == len(text):
        return 0
    # A long line is taken in parts, since it may be longer than the excerpt.
    lines = re.finditer(r".{1,300}", text)
    best = max(lines, key=lambda line: len(words.intersection(split_words(line[0].casefold()))), default=None)
    if best is None or best.end() <= excerpt.length:
        return 0
    return max(0, min(best.start() - excerpt.length // 4, len(text) - excerpt.length))
