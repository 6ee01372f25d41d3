"""The periods that the stats pages offer, and the name of the one in force."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import F, Func, QuerySet, TextField, Value

from conversations.index import keeping
from conversations.lib import clock
from conversations.models import Spend, Thread
from retrieval.stats.focus import Focus

RECENT_DAYS = (7, 30)


@dataclass(frozen=True)
class PeriodLink:
    label: str
    address: str
    is_current: bool


@dataclass(frozen=True)
class PeriodPicker:
    name: str
    usual: list[PeriodLink]
    months: list[PeriodLink]  # the latest first


def picker(focus: Focus, months: list[str], address_of: Callable[[Focus], str]) -> PeriodPicker:
    since = focus.filters.get("since", "")
    until = focus.filters.get("until", "")

    def link(label: str, first: str, last: str) -> PeriodLink:
        is_current = (first, last) == (since, until) and "day" not in focus.chosen
        return PeriodLink(label, address_of(focus.during(first, last)), is_current)

    usual = [link("All time", "", "")]
    for count in RECENT_DAYS:
        # A date, since an age would move between a figure and the page behind it.
        first_day = date.today() - timedelta(count - 1)
        usual.append(link(f"Last {count} days", first_day.isoformat(), ""))
    monthly = [link(f"{date.fromisoformat(f'{month}-01'):%B %Y}", month, month) for month in months]
    current = next((period.label for period in usual + monthly if period.is_current), "")
    return PeriodPicker(current or _name(focus), usual, monthly)


def active_months() -> list[str]:
    """Returns the local months in which a thread began, ended or spent tokens, the latest first."""
    return _months_of(clock.zone())


def _joined(blocks: list[list[str]]) -> list[str]:
    return sorted({month for block in blocks for month in block}, reverse=True)


@keeping.in_blocks(_joined, is_quick=True)
def _months_of(threads: QuerySet[Thread]) -> list[str]:
    rows = threads.values_list(_month("started_at")).union(
        threads.values_list(_month("updated_at")),
        Spend.objects.filter(thread__in=threads, replies__gt=0).values_list(_month("at")),
    )
    return [month for (month,) in rows if month]


def _month(field: str) -> Func:
    return Func(Value("%Y-%m"), F(field), Value("localtime"), function="strftime", output_field=TextField())


def _name(focus: Focus) -> str:
    if "day" in focus.chosen:
        return focus.label("day")
    since = focus.filters.get("since", "")
    until = focus.filters.get("until", "")
    if since == until:
        return since
    if since and until:
        return f"{since} to {until}"
    return f"Since {since}" if since else f"Until {until}"
