"""How many threads there are of each kind, and of what age. The caller holds `index.reading`."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import chain
from typing import NamedTuple, TypeVar

from django.db.models import Count, Max, Min, Q, QuerySet, Sum

from conversations.index import keeping, revisions
from conversations.models import Thread

Key = TypeVar("Key")

_ON_A_BRANCH = Q(source="git-commits") | ~Q(branch__in=["", "HEAD"])


class Kind(NamedTuple):
    directory: str
    source: str
    machines: str
    is_on_a_branch: bool
    has_events: bool


class Tally(NamedTuple):
    threads: int
    events: int
    first_start: datetime | None
    last_update: datetime | None
    last_revision: int

    @property
    def version(self) -> tuple[int, int]:
        """Changes when one of its threads comes, changes or goes."""
        return self.threads, self.last_revision


Census = list[tuple[Kind, Tally]]


def by(key_of: Callable[[Kind], Key], *, with_empty: bool) -> dict[Key, Tally]:
    """Returns a tally for each key, in their order. An empty thread is one without events."""
    return _grouped((key_of(kind), tally) for kind, tally in _current() if with_empty or kind.has_events)


def _grouped(tallies: Iterable[tuple[Key, Tally]]) -> dict[Key, Tally]:
    groups = defaultdict(list)
    for key, tally in sorted(tallies, key=lambda pair: pair[0]):  # type: ignore[arg-type, return-value]
        groups[key].append(tally)
    return {key: _total(group) for key, group in groups.items()}


def _total(tallies: list[Tally]) -> Tally:
    threads, events, starts, updates, last_revisions = zip(*tallies, strict=True)
    first_start = min(filter(None, starts), default=None)
    last_update = max(filter(None, updates), default=None)
    return Tally(sum(threads), sum(events), first_start, last_update, max(last_revisions))


def _joined(parts: list[Census]) -> Census:
    return list(_grouped(chain.from_iterable(parts)).items())


@keeping.in_blocks(_joined, is_quick=True)
def _current(threads: QuerySet[Thread]) -> Census:
    described = threads.annotate(is_on_a_branch=_ON_A_BRANCH, has_events=Q(event_count__gt=0))
    rows = described.values_list("project", "source", "machines", "is_on_a_branch", "has_events").annotate(
        Count("pk"), Sum("event_count"), Min("started_at"), Max("updated_at"), last=Max(revisions.OF_THREAD)
    )
    split = len(Kind._fields)
    return [(Kind(*row[:split]), Tally(*row[split:])) for row in rows]
