"""What a search finds, before it is shown."""

from dataclasses import dataclass, field

from conversations.models import Event, Thread
from retrieval.search.highlights import Highlighter


@dataclass
class Hit:
    event: Event
    piece: int = 0
    is_title: bool = False  # `event` is then only where the thread opens
    is_later: bool = False  # the latest strong match, shown because a thread may change its mind
    note: str = ""  # what matched, if it is in the thread's annotations. `is_title` is then true as well.
    reply: Event | None = None
    context: list[Event] = field(default_factory=list)

    @property
    def outside(self) -> str:
        """What kind of text matched, if it was no event's."""
        if self.note:
            return "note"
        return "title" if self.is_title else ""


@dataclass
class ThreadResult:
    thread: Thread
    score: float = 0.0
    hits: list[Hit] = field(default_factory=list)
    matches: int = 0  # events
    note: str = ""  # why the code index lists the thread


@dataclass
class ResultPage:
    results: list[ThreadResult] = field(default_factory=list)
    total: int = 0  # threads, on all pages
    matches: int = 0  # events, on all pages
    notices: list[str] = field(default_factory=list)
    highlight: Highlighter | None = None
    is_partial: bool = False  # More threads than `total` hold a common word of the query.
