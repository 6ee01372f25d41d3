"""Puts statements that say nearly the same together."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from conversations.models import Event
from retrieval.memory.suggestions import sentences
from retrieval.memory.suggestions.findings import Sighting

MIN_SHARED = 0.6  # of the words that either has
MAX_COMPARED = 30  # groups for each word, which keeps the cost linear
MAX_EVIDENCE = 3
NEGATION = re.compile(r"\b(?:not|never|no|don'?t|shouldn'?t|stop|avoid|without)\b", re.IGNORECASE)
NEGATED = "¬"


@dataclass(frozen=True)
class Statement:
    event: Event
    text: str  # the words that matter
    quote: str  # the sentence that holds them
    weight: float

    @property
    def stems(self) -> frozenset[str]:
        """A statement and its opposite have none in common."""
        stems = sentences.stems(self.text)
        return frozenset(NEGATED + stem for stem in stems) if NEGATION.search(self.text) else stems

    @property
    def sighting(self) -> Sighting:
        return Sighting(self.event, self.quote, " ".join(sorted(self.stems)))


def alike(statements: Iterable[Statement]) -> list[list[Statement]]:
    """Takes the earliest first. Each is compared with the first of a group, so a later one never regroups them."""
    groups: dict[frozenset[str], list[Statement]] = {}
    leaders_with: dict[str, list[frozenset[str]]] = defaultdict(list)
    for statement in statements:
        stems = statement.stems
        leaders = (leader for stem in sorted(stems) for leader in leaders_with[stem][:MAX_COMPARED])
        leader = next((leader for leader in leaders if len(stems & leader) >= MIN_SHARED * len(stems | leader)), stems)
        if leader not in groups:
            for stem in stems:
                leaders_with[stem].append(leader)
        group = groups.setdefault(leader, [])
        if not group or group[-1].event != statement.event:
            group.append(statement)
    return list(groups.values())


def evidence(best: Statement, group: list[Statement]) -> list[Sighting]:
    """Returns the best statement, and then the latest from other threads."""
    by_thread = {best.event.thread_id: best}
    for statement in reversed(group):
        by_thread.setdefault(statement.event.thread_id, statement)
    return [statement.sighting for statement in list(by_thread.values())[:MAX_EVIDENCE]]
