import re
from dataclasses import dataclass
from functools import cached_property

from conversations.masking import masked
from conversations.models import Event

EMPTY_LINE = re.compile(r"\s*|\|[-:| ]+\|")  # or the rule under a table's head


@dataclass(eq=False)
class Excerpt:
    """A few whole sentences or lines of an event."""

    event: Event
    start: int
    end: int
    score: float  # in points, which compare only within one search
    coverage: float  # the share of the query's weight that its own words have

    @cached_property
    def masked_text(self) -> str:
        return masked(self.event.text, self.start, self.end)

    @property
    def text(self) -> str:
        """Its masked text, on one line."""
        return " ".join(self.masked_text.split())


def joined(excerpts: list[Excerpt]) -> str:
    """Returns one event's excerpts in their order, with an ellipsis wherever text is left out.

    Lines are kept, so that a list can be read and a command copied. Empty ones are not worth their room.
    """
    whole = excerpts[0].event.text
    text = ""
    position = 0
    for excerpt in sorted(excerpts, key=lambda excerpt: excerpt.start):
        if excerpt.start > position:
            is_indented = excerpt.masked_text.startswith((" ", "\t"))
            starts_line = whole[excerpt.start - 1] == "\n"
            text += "…\n" if starts_line and (text or is_indented) else "… "
        text += excerpt.masked_text
        position = excerpt.end
    if position < len(whole):
        text += "…"
    return "\n".join(line.rstrip() for line in text.splitlines() if not EMPTY_LINE.fullmatch(line))
