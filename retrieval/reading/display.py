"""Events as a page shows them."""

from dataclasses import dataclass
from functools import cached_property

from django.utils.html import format_html
from django.utils.safestring import SafeString

from conversations.masking import masked, masked_line
from conversations.models import Event, addresses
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
SHORTEST_DURATION = 0.05  # seconds
# A call is summed up by its first argument that has one of these words in its name.
KEY_ARGUMENTS = ("command", "path", "file", "pattern", "query")


@dataclass
class DisplayedEvent:
    event: Event
    is_whole: bool = False

    @property
    def position(self) -> int:
        """Positions tell which of two events comes first, which their numbers do not once a source is rewritten."""
        return addresses.position_of(self.event.pk)

    @property
    def is_message(self) -> bool:
        """A message is a prompt or a reply."""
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
        return masked_line(self.within_project(text), 140)

    def within_project(self, text: str) -> str:
        """Shortens the paths in a text that lie in the thread's project."""
        project = self.event.thread.project
        return text.replace(f"{project}/", "") if project else text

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
        if self.event.opens_turn or self.event.kind == "user":
            # People do not type Markdown, and reading a prompt as such would eat its stars and backslashes.
            return format_html('<div class="typed">{}</div>', text)
        return markup.prose(text) if self.is_prose else markup.tool_io(text)

    @cached_property
    def images(self) -> list[Image]:
        return images_of(self.event)


def duration(seconds: float) -> str:
    """Spells a length of time. One too short to matter is left out."""
    if seconds < SHORTEST_DURATION:
        return ""
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"


def _key_argument(call: str) -> str:
    for line in call.split("\n"):
        name, _, value = line.partition(": ")
        if any(word in name.lower() for word in KEY_ARGUMENTS):
            return value
    return call
