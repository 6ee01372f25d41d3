"""The threads behind a figure, each with its part of it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from django.core.paginator import Paginator

from conversations.index.totals import TOKENS
from conversations.lib.options import option
from conversations.models import Thread
from retrieval.stats import activity, answer, page, periods
from retrieval.stats.focus import Focus, only
from retrieval.stats.usage import TokenUsage, UsageReport, UsageRow, total_of

PAGE_SIZE = 100
COLUMNS = {
    "dollars": "Est. cost",
    "tokens": "All tokens",
    "input_tokens": "Input",
    "output_tokens": "Output",
    "cache_read_tokens": "Cache read",
    "cache_write_tokens": "Cache write",
}


@dataclass(frozen=True)
class ListingRequest:
    more: str = option("", str, "only the rows that this chart has no room for", choices=tuple(page.MAX_BARS))
    order: str = option("dollars", str, "the figure to sort by", choices=("dollars", "tokens", *TOKENS))
    page: int = option(1, int, "which page", minimum=1)


@dataclass(frozen=True)
class Column:
    label: str
    address: str
    is_order: bool


def context(focus: Focus, listing: ListingRequest) -> dict[str, Any]:
    with answer.selected(focus.request) as selection:
        selection = focus.narrow(selection) if selection else None
        left_out = []
        if selection and listing.more:
            left_out = [key for key, _ in UsageReport(selection).rows(listing.more)[page.MAX_BARS[listing.more] :]]
            selection = only(selection, listing.more, set(left_out))
        report = UsageReport(selection, by_thread=True)
        rows = sorted(report.rows("thread"), key=lambda row: -getattr(row[1], listing.order))
        if selection and focus.chosen.get("day"):
            # The calendar counts these as well.
            uncounted = activity.active_threads(selection) - {int(key) for key, _ in rows}
            rows += [(str(key), TokenUsage()) for key in sorted(uncounted)]
        shown = Paginator(rows, PAGE_SIZE).get_page(listing.page)
        threads = _with_threads(list(shown))
        months = periods.active_months() if selection else []

    same_rows = {"more": listing.more} if listing.more else {}
    address = partial(focus.threads_address, **same_rows)
    elsewhere = rows[: max(shown.start_index() - 1, 0)] + rows[shown.end_index() :]
    return page.heading(focus, months, Focus.threads_address) | {
        "more": listing.more,
        "order": listing.order,
        "left_out": left_out,
        "columns": [Column(label, address(order=name), name == listing.order) for name, label in COLUMNS.items()],
        "threads": threads,
        "count": len(rows),
        "count_elsewhere": len(elsewhere),
        "usage_elsewhere": total_of(elsewhere),
        "totals": report.totals,
        "notices": answer.notices(report),
        "previous": address(order=listing.order, page=str(shown.number - 1)) if shown.has_previous() else "",
        "next": address(order=listing.order, page=str(shown.number + 1)) if shown.has_next() else "",
    }


def _with_threads(rows: list[UsageRow]) -> list[tuple[Thread, TokenUsage]]:
    threads = Thread.objects.in_bulk([int(key) for key, _ in rows])
    return [(threads[int(key)], usage) for key, usage in rows]
