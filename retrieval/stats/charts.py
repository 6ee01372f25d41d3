"""The geometry of the stats pages' charts. Templates draw it as SVG."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from conversations.lib.command import counted
from retrieval.stats.answer import cost, dollars
from retrieval.stats.focus import DAY_RANGE
from retrieval.stats.usage import TokenUsage, UsageRow

WEEKS = 53
PITCH = 16  # from one square of the calendar to the next
SHADES = 4
MAX_COLUMNS = 120


@dataclass
class Square:
    day: str
    x: int
    y: int
    shade: int
    label: str


@dataclass
class Calendar:
    squares: list[Square]
    months: list[tuple[int, str]]
    first: date
    last: date
    active_days: int


@dataclass
class Column:
    """Its measures are percentages of the chart."""

    x: float
    y: float
    width: float
    height: float
    label: str
    days: str  # as `Focus` takes them


@dataclass
class Timeline:
    title: str
    peak: str
    columns: list[Column]
    first: date
    last: date


def calendar(threads: dict[date, int], days: list[UsageRow]) -> Calendar:
    """Lays out the year that ends with the last active day."""
    last = max(threads)
    usage_by_day = dict(days)
    first = date.fromordinal(max(1, last.toordinal() - last.weekday() - 7 * (WEEKS - 1)))
    counts = [count for day, count in threads.items() if day >= first]
    squares = []
    months = []
    for offset in range((last - first).days + 1):
        day = first + timedelta(offset)
        x = offset // 7 * PITCH
        count = threads.get(day, 0)
        usage = usage_by_day.get(day.isoformat())
        spent = f"{counted(usage.tokens, 'token')}, {cost(usage)}" if usage else "no token counts"
        # By the root, so that one very busy day does not wash out the rest.
        shade = math.ceil(SHADES * math.sqrt(count / max(counts)))
        label = f"{day}: {counted(count, 'thread')}, {spent}"
        squares.append(Square(day.isoformat(), x, day.weekday() * PITCH, shade, label))
        if day.weekday() == 0 and day.day <= 7:
            months.append((x, f"{day:%b}"))
    first_active = min(day for day in threads if day >= first)
    return Calendar(squares, months, first_active, last, len(counts))


def timelines(days: list[UsageRow]) -> list[Timeline]:
    """Charts tokens and cost over time. Over a long time, a column holds several days."""
    dated = {date.fromisoformat(day): usage for day, usage in days if day}
    if not dated:
        return []
    first = min(dated)
    last = max(dated)
    step = (last - first).days // MAX_COLUMNS + 1
    spans = [TokenUsage() for _ in range((last - first).days // step + 1)]
    for day, usage in dated.items():
        spans[(day - first).days // step].add(usage)
    slot = 100 / len(spans)
    width = min(slot * 0.8, 8)

    def timeline(title: str, measure: Callable[[TokenUsage], float], spelled: Callable[[float], str]) -> Timeline:
        peak = max(map(measure, spans))
        columns = []
        for position, usage in enumerate(spans):
            if measure(usage) > 0:
                height = max(share(measure(usage), peak), 1)
                day = first + timedelta(position * step)
                when = f"{step} days from {day}" if step > 1 else str(day)
                label = f"{when}: {counted(usage.tokens, 'token')}, {cost(usage)}"
                middle = (position + 0.5) * slot
                last_day = day + timedelta(min(step - 1, (last - day).days))
                covered = f"{day}{DAY_RANGE}{last_day}" if last_day > day else str(day)
                columns.append(Column(middle - width / 2, 100 - height, width, height, label, covered))
        interval = f"per {step} days" if step > 1 else "by day"
        return Timeline(f"{title} {interval}", spelled(peak), columns, first, last)

    return [
        timeline("Tokens", lambda usage: usage.tokens, lambda peak: f"{peak:,}"),
        timeline("Estimated cost", lambda usage: usage.cost_usd or 0, dollars),
    ]


def share(value: float, peak: float) -> float:
    return round(100 * value / peak, 2) if value > 0 else 0
