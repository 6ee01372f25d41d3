"""Events as a page shows them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from django.utils.safestring import SafeString

from conversations.masking import masked, masked_line
from conversations.models import Event
from retrieval import markup
from retrieval.reading.images import images_of

SPEAKERS = {
    "user": "You",
    "assistant": "Assistant",
    "tool_result": "Output",
    "thinking": "Thinking",
    "summary": "Summary",
}
MAX_PROSE = 12_000
MAX_TOOL_IO = 3000


@dataclass
class DisplayedEvent:
    event: Event
    is_whole: bool = False

    @property
    def is_said(self) -> bool:
        return self.event.opens_turn or self.event.kind == "assistant"

    @property
    def is_prose(self) -> bool:
        return self.is_said or self.event.kind in ("thinking", "summary")

    @property
    def name(self) -> str:
        event = self.event
        name = event.tool if event.kind == "tool" else SPEAKERS.get(event.kind) or event.label.capitalize()
        return masked_line(name or "System", 40)

    @property
    def gist(self) -> str:
        """Enough to tell one folded event from the next."""
        text = masked(self.event.text, 0, 600)
        if self.event.kind == "tool":
            values = [line.partition(": ") for line in text.split("\n")]
            telling = (
                value
                for name, _, value in values
                if any(word in name.lower() for word in ("command", "path", "file", "pattern", "query"))
            )
            text = next(telling, text)
        return masked_line(
            text.replace(f"{self.event.thread.project}/", "") if self.event.thread.project else text, 140
        )

    @property
    def limit(self) -> int:
        return len(self.event.text) if self.is_whole else MAX_PROSE if self.is_prose else MAX_TOOL_IO

    @property
    def rest(self) -> int:
        return max(0, len(self.event.text) - self.limit)

    @property
    def html(self) -> SafeString:
        return (markup.prose if self.is_prose else markup.tool_io)(masked(self.event.text, 0, self.limit))

    @cached_property
    def images(self) -> list[tuple[str, bytes]]:
        return images_of(self.event)


@dataclass
class EventGroup:
    """One thing that was said, or a run of the work between two."""

    entries: list[DisplayedEvent]

    @property
    def is_said(self) -> bool:
        return self.entries[0].is_said

    @property
    def summary(self) -> str:
        names = [entry.name for entry in self.entries if entry.event.kind != "tool_result"] or ["Output"]
        counts = [f"{name} ×{names.count(name)}" if names.count(name) > 1 else name for name in dict.fromkeys(names)]
        return ", ".join(counts[:6]) + ", …" * (len(counts) > 6)


def folded(entries: list[DisplayedEvent]) -> list[EventGroup]:
    runs = groupby(entries, key=lambda entry: entry.event.pk if entry.is_said else None)
    return [EventGroup(list(run)) for _, run in runs]
