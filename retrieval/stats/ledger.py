"""The whole archive's figures, which are stored. When a thread changes, only its block of threads is read again."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date

from django.db.models import Q, QuerySet

from conversations.index import keeping
from conversations.lib import clock
from conversations.models import Thread
from retrieval.stats import activity, prices, usage
from retrieval.stats.selection import UsageSelection
from retrieval.stats.usage import TokenUsage, UsageReport

Usage = dict[str, dict[str, TokenUsage]]  # by a dimension, such as "model", and a key in it


@dataclass(frozen=True)
class Ledger:
    usage: Usage
    threads_by_day: dict[date, int]

    def report(self) -> UsageReport:
        report = UsageReport()
        for by, rows in self.usage.items():
            for key, tokens in rows.items():
                report.add(by, key, tokens)
        return report


def current() -> Ledger:
    """The caller holds `index.reading`."""
    return _ledger_of(prices.configured(), clock.zone())


def _no_usage() -> Usage:
    return defaultdict(lambda: defaultdict(TokenUsage))


def _joined(ledgers: list[Ledger]) -> Ledger:
    total = _no_usage()
    threads_by_day: Counter[date] = Counter()
    for ledger in ledgers:
        threads_by_day.update(ledger.threads_by_day)
        for by, rows in ledger.usage.items():
            for key, tokens in rows.items():
                total[by][key].add(tokens)
    return Ledger(total, dict(threads_by_day))


@keeping.in_blocks(_joined)
def _ledger_of(threads: QuerySet[Thread]) -> Ledger:
    selection = UsageSelection(threads, period=Q(), model=Q())
    total = _no_usage()
    for _, priced in usage.priced_sums(selection, by_thread=False):
        for by, key in priced.rows():
            total[by][key].add(priced.usage)
    return Ledger(total, activity.threads_by_day(selection))
