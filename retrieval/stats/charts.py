"""The geometry of the stats pages' charts. Templates draw it as SVG."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from conversations.lib.command import counted
from retrieval.stats.answer import cost, dollars
from retrieval.stats.usage import Row, TokenUsage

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


@dataclass
class Timeline:
    title: str
    peak: str
    columns: list[Column]
    first: date
    last: date


def calendar(threads: dict[date, int], days: list[Row]) -> Calendar:
    """The year that ends with the last active day."""
    last, tallies = max(threads), dict(days)
    first = date.fromordinal(max(1, last.toordinal() - last.weekday() - 7 * (WEEKS - 1)))
    counts = [count for day, count in threads.items() if day >= first]
    squares, months = [], []
    for offset in range((last - first).days + 1):
        day, x = first + timedelta(offset), offset // 7 * PITCH
        count, tally = threads.get(day, 0), tallies.get(day.isoformat())
        spent = f"{counted(tally.tokens, 'token')}, {cost(tally)}" if tally else "no token counts"
        # By the root, so that one very busy day does not wash out the rest.
        shade = math.ceil(SHADES * math.sqrt(count / max(counts)))
        label = f"{day}: {counted(count, 'thread')}, {spent}"
        squares.append(Square(day.isoformat(), x, day.weekday() * PITCH, shade, label))
        if day.weekday() == 0 and day.day <= 7:
            months.append((x, f"{day:%b}"))
    return Calendar(squares, months, first, last, len(counts))


def timelines(days: list[Row]) -> list[Timeline]:
    """Tokens and cost over time. Over a long time, a column holds several days."""
    dated = {date.fromisoformat(day): tally for day, tally in days if day}
    if not dated:
        return []
    first, last = min(dated), max(dated)
    step = (last - first).days // MAX_COLUMNS + 1
    spans = [TokenUsage() for _ in range((last - first).days // step + 1)]
    for day, tally in dated.items():
        spans[(day - first).days // step].add(tally)
    slot = 100 / len(spans)
    width = min(slot * 0.8, 8)

    def timeline(title: str, measure: Callable[[TokenUsage], float], spelled: Callable[[float], str]) -> Timeline:
        peak, columns = max(map(measure, spans)), []
        for position, tally in enumerate(spans):
            if measure(tally) > 0:
                height = max(share(measure(tally), peak), 1)
                when = f"{f'{step} days from ' if step > 1 else ''}{first + timedelta(position * step)}"
                label = f"{when}: {counted(tally.tokens, 'token')}, {cost(tally)}"
                columns.append(Column((position + 0.5) * slot - width / 2, 100 - height, width, height, label))
        return Timeline(f"{title} {f'per {step} days' if step > 1 else 'by day'}", spelled(peak), columns, first, last)

    return [
        timeline("Tokens", lambda tally: tally.tokens, lambda peak: f"{peak:,}"),
        timeline("Estimated cost", lambda tally: tally.cost_usd or 0, dollars),
    ]


def share(value: float, peak: float) -> float:
    return round(100 * value / peak, 2) if value > 0 else 0
