from dataclasses import dataclass
from functools import cached_property

from conversations.masking import masked
from conversations.models import Event


@dataclass(eq=False)
class Excerpt:
    """A few whole sentences or lines of an event."""

    event: Event
    start: int
    end: int
    score: float  # in points, which compare only within one search
    coverage: float  # the share of the query's weight that its own words have

    @cached_property
    def text(self) -> str:
        """Its masked text, on one line."""
        return " ".join(masked(self.event.text, self.start, self.end).split())


def joined(excerpts: list[Excerpt]) -> str:
    """Returns one event's excerpts in their order, with an ellipsis wherever text is left out."""
    parts = []
    position = 0
    for excerpt in sorted(excerpts, key=lambda excerpt: excerpt.start):
        if excerpt.start > position:
            parts.append("…")
        parts.append(excerpt.text)
        position = excerpt.end
    if position < len(excerpts[0].event.text):
        parts.append("…")
    return " ".join(parts)
