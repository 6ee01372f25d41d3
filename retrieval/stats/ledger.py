"""The whole archive's figures, which the server keeps. When a thread changes, only its own share is worked out anew."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

from django.db.models import Q, QuerySet

from conversations.index import keeping
from conversations.models import Thread
from retrieval.stats import activity, prices, usage
from retrieval.stats.selection import UsageSelection
from retrieval.stats.usage import PricedSum, TokenUsage, UsageReport

Row = tuple[str, str]  # a dimension, such as "model", and a key in it


@dataclass(slots=True)
class Share:
    """What one thread adds."""

    sums: list[PricedSum] = field(default_factory=list)
    days: list[str] = field(default_factory=list)  # on which it was active


@dataclass
class Ledger:
    shares: dict[int, Share] = field(default_factory=dict)  # by thread key
    usage: dict[Row, TokenUsage] = field(default_factory=dict)
    sums_in_row: Counter[Row] = field(default_factory=Counter)
    threads_on_day: Counter[str] = field(default_factory=Counter)

    def report(self) -> UsageReport:
        report = UsageReport()
        for row in +self.sums_in_row:
            report.add(*row, self.usage[row])
        return report

    def threads_by_day(self) -> dict[date, int]:
        return {date.fromisoformat(day): count for day, count in self.threads_on_day.items() if count}

    def enter(self, shares: Iterable[Share], sign: int) -> None:
        changes: dict[Row, TokenUsage] = defaultdict(TokenUsage)
        for share in shares:
            for day in share.days:
                self.threads_on_day[day] += sign
            for priced in share.sums:
                for row in priced.rows():
                    changes[row].add(priced.usage, sign)
                    self.sums_in_row[row] += sign
        for row, change in changes.items():
            change.add(self.usage.get(row, TokenUsage()))
            self.usage[row] = change  # The earlier ledger still has the old one.


def current() -> Ledger:
    """The caller holds `index.reading`."""
    return _updated(prices.configured(), os.environ.get("TZ"))


@keeping.incremental
def _updated(earlier: Ledger | None, changes: keeping.Changes) -> Ledger:
    old = earlier or Ledger()
    new_shares = _shares_of(changes.threads)
    ledger = Ledger(
        shares=keeping.without(old.shares, changes.keys) | new_shares,
        usage=old.usage.copy(),
        sums_in_row=old.sums_in_row.copy(),
        threads_on_day=old.threads_on_day.copy(),
    )
    ledger.enter((old.shares[key] for key in changes.keys if key in old.shares), sign=-1)
    ledger.enter(new_shares.values(), sign=1)
    return ledger


def _shares_of(threads: QuerySet[Thread]) -> dict[int, Share]:
    selection = UsageSelection(threads, period=Q(), model=Q())
    shares: dict[int, Share] = defaultdict(Share)
    for thread, priced in usage.priced_sums(selection, by_thread=True):
        shares[thread].sums.append(priced)
    for day, thread in activity.days_and_threads(selection):
        if day:
            shares[thread].days.append(day)
    return shares
