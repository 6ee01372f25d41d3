"""What a search finds, before it is shown."""

import math
from dataclasses import dataclass, field

from conversations.models import Event, Thread
from retrieval.search.commands.errors import EarlierError
from retrieval.search.commands.runs import CommandRun
from retrieval.search.excerpts.excerpt import Excerpt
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
    excerpts: list[Excerpt] = field(default_factory=list)  # best first. Without any, the match itself is shown.
    turn_coverage: float = 0.0  # with excerpts: the share of the query that the best passage of its turn has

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
    follow_ups: list[Hit] = field(default_factory=list)  # no hits, but a hit's conclusion or the user's response

    @property
    def shown(self) -> list[Hit]:
        """Its hits and follow-ups: the notes, then those with excerpts from the best down, then the rest."""
        return sorted([*self.hits, *self.follow_ups], key=_precedence)


def _precedence(hit: Hit) -> float:
    if hit.note:
        return -math.inf
    return -hit.excerpts[0].score if hit.excerpts else math.inf


@dataclass
class ResultPage:
    results: list[ThreadResult] = field(default_factory=list)
    total: int = 0  # threads, on all pages
    matches: int = 0  # events, on all pages
    notices: list[str] = field(default_factory=list)
    parents: list[Thread] = field(default_factory=list)  # of the sub-agents among the results
    runs: list[CommandRun] = field(default_factory=list)  # if the request asks for commands
    earlier_error: EarlierError | None = None  # if the query is a pasted error
    highlight: Highlighter | None = None
    is_partial: bool = False  # More threads than `total` hold a common word of the query.
