"""What the page of charts shows, and the heading that it shares with the list of threads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from conversations.lib.errors import NotFoundError
from retrieval.stats import activity, answer, charts, ledger, periods
from retrieval.stats.focus import Focus, models_labelled
from retrieval.stats.forms import StatsFilterForm
from retrieval.stats.selection import model_label
from retrieval.stats.usage import TokenUsage, UsageReport, total_of

# Models get more room, since their bars are the way to their pages.
MAX_BARS = {"model": 50, "project": 12, "source": 50}


@dataclass
class Bar:
    label: str
    address: str
    threads_address: str
    usage: TokenUsage
    tokens_share: float = 0
    cost_share: float = 0


@dataclass
class ChosenRow:
    by: str
    label: str
    address_without: str


def context(focus: Focus) -> dict[str, Any]:
    model = focus.chosen.get("model", "")
    with answer.selected(focus.request) as selection:
        if model and not (selection and models_labelled([model])):
            raise NotFoundError(f"No tokens of the model {model_label(model)!r} are in the archive.")
        if selection is None:
            report = UsageReport()
            threads = {}
        elif focus.filters or focus.chosen:
            selection = focus.narrow(selection)
            report = UsageReport(selection)
            threads = activity.threads_by_day(selection)
        else:
            whole = ledger.current()
            report = whole.report()
            threads = whole.threads_by_day
        months = periods.active_months() if selection else []
    days = report.rows("day")
    return heading(focus, months, Focus.address) | {
        "model": model,
        "totals": report.totals,
        "notices": answer.notices(report),
        "calendar": charts.calendar(threads, days) if threads else None,
        "timelines": charts.timelines(days),
        "days": days[::-1],
        "breakdowns": [(by, _bars(report, by, focus)) for by in MAX_BARS if by not in focus.chosen],
    }


def heading(focus: Focus, months: list[str], address_of: Callable[[Focus], str]) -> dict[str, Any]:
    """Builds the context of the controls. `address_of` keeps each of their links on the same kind of page."""
    return {
        "focus": focus,
        "periods": periods.picker(focus, months, address_of),
        "chosen_rows": [ChosenRow(by, focus.label(by), address_of(focus.without(by))) for by in focus.chosen],
        "form": StatsFilterForm(initial=focus.filters, auto_id=False),
        "has_typed_filter": bool(focus.during("", "").filters),
    }


def _bars(report: UsageReport, by: str, focus: Focus) -> list[Bar]:
    rows = report.rows(by)
    bars = []
    for key, usage in rows[: MAX_BARS[by]]:
        narrowed = focus.choosing(by, key)
        bars.append(Bar(narrowed.label(by), narrowed.address(), narrowed.threads_address(), usage))
    if others := rows[MAX_BARS[by] :]:
        address = focus.threads_address(more=by)
        bars.append(Bar(f"{len(others):,} more", address, address, total_of(others)))
    most_tokens = max((bar.usage.tokens for bar in bars), default=0)
    highest_cost = max((bar.usage.cost_usd or 0 for bar in bars), default=0)
    for bar in bars:
        bar.tokens_share = charts.share(bar.usage.tokens, most_tokens)
        bar.cost_share = charts.share(bar.usage.cost_usd or 0, highest_cost)
    return bars
