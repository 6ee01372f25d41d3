"""The best excerpts for a query, for a caller that lays them out itself."""

from dataclasses import dataclass
from datetime import datetime

from conversations.models import Thread
from retrieval.reading.text import speaker
from retrieval.search import answer
from retrieval.search.request import SearchRequest


@dataclass(frozen=True)
class FoundExcerpt:
    text: str  # masked, and on one line
    thread: Thread
    event: int  # the number that `read --around-event` takes
    speaker: str
    at: datetime | None
    score: float  # in points, which compare only within one search
    coverage: float  # the share of the query's weight that its own words have
    turn_coverage: float  # the share in the best passage of its turn. It tells a good answer from the best of the bad.


def best_excerpts(request: SearchRequest) -> list[FoundExcerpt]:
    """Returns the excerpts that a search would show, best first. Phrases, substrings and sorts by date have none."""
    found = [
        FoundExcerpt(
            text=excerpt.text,
            thread=result.thread,
            event=hit.event.number,
            speaker=speaker(hit.event),
            at=hit.event.at or result.thread.updated_at,
            score=excerpt.score,
            coverage=excerpt.coverage,
            turn_coverage=hit.turn_coverage,
        )
        for result in answer.find(request).results
        for hit in result.shown
        for excerpt in hit.excerpts
    ]
    return sorted(found, key=lambda excerpt: -excerpt.score)
