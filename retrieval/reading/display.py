"""Events as a page shows them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from django.utils.safestring import SafeString

from conversations.masking import masked, masked_line
from conversations.models import Event
from retrieval import markup
from retrieval.reading.images import Image, images_of

SPEAKERS = {
    "user": "You",
    "assistant": "Assistant",
    "tool_result": "Output",
    "thinking": "Thinking",
    "summary": "Summary",
}
MAX_PROSE = 12_000
MAX_TOOL_IO = 3000
MAX_NAMES_IN_SUMMARY = 6
# A call is summed up by its first argument that has one of these words in its name.
KEY_ARGUMENTS = ("command", "path", "file", "pattern", "query")


@dataclass
class DisplayedEvent:
    event: Event
    is_whole: bool = False

    @property
    def is_message(self) -> bool:
        """A message is a prompt or a reply. Everything else is folded away."""
        return self.event.opens_turn or self.event.kind == "assistant"

    @property
    def is_prose(self) -> bool:
        return self.is_message or self.event.kind in ("thinking", "summary")

    @property
    def name(self) -> str:
        event = self.event
        name = event.tool if event.kind == "tool" else SPEAKERS.get(event.kind) or event.label.capitalize()
        return masked_line(name or "System", 40)

    @property
    def preview(self) -> str:
        """One line is shown of a folded event: enough to tell it from the next."""
        text = masked(self.event.text, 0, 600)
        if self.event.kind == "tool":
            text = _key_argument(text)
        if project := self.event.thread.project:
            text = text.replace(f"{project}/", "")
        return masked_line(text, 140)

    @property
    def shown_characters(self) -> int:
        if self.is_whole:
            return len(self.event.text)
        return MAX_PROSE if self.is_prose else MAX_TOOL_IO

    @property
    def hidden_characters(self) -> int:
        return max(0, len(self.event.text) - self.shown_characters)

    @property
    def html(self) -> SafeString:
        text = masked(self.event.text, 0, self.shown_characters)
        return markup.prose(text) if self.is_prose else markup.tool_io(text)

    @cached_property
    def images(self) -> list[Image]:
        return images_of(self.event)


@dataclass
class EventGroup:
    """One message, or a run of the work between two."""

    events: list[DisplayedEvent]

    @property
    def is_message(self) -> bool:
        return self.events[0].is_message

    @property
    def summary(self) -> str:
        names = [shown.name for shown in self.events if shown.event.kind != "tool_result"] or ["Output"]
        labels = [f"{name} ×{count}" if count > 1 else name for name, count in Counter(names).items()]
        if len(labels) > MAX_NAMES_IN_SUMMARY:
            labels = [*labels[:MAX_NAMES_IN_SUMMARY], "…"]
        return ", ".join(labels)


def grouped(events: list[DisplayedEvent]) -> list[EventGroup]:
    runs = groupby(events, key=lambda shown: shown.event.pk if shown.is_message else None)
    return [EventGroup(list(run)) for _, run in runs]


def _key_argument(call: str) -> str:
    for line in call.split("\n"):
        name, _, value = line.partition(": ")
        if any(word in name.lower() for word in KEY_ARGUMENTS):
            return value
    return call
