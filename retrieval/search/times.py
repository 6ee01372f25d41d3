"""Times as people give them, in filters and inside queries. Days are the user's local days."""

import calendar
import re
from datetime import date, datetime, timedelta
from typing import NamedTuple

from conversations.lib.errors import UsageError, blaming

UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|{'|'.join(month[:3] for month in MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
DATES = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        r"\b(?P<year>20\d\d)-(?P<month>[01]\d)(?:-(?P<day>[0-3]\d))?\b",
        rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"\b{_MONTH},? (?:of )?{_YEAR}",
        rf"\b(?:in|during|last|of|early|late|since) {_MONTH}",
        rf"\b(?:in|during) {_YEAR}",
    )
]
RELATIVE = re.compile(
    rf"\b(?:(?P<day>today|yesterday)|(?P<which>last|this) (?P<period>week|month|year)"
    rf"|(?:last|on) (?P<weekday>{'|'.join(WEEKDAYS)})"
    r"|(?P<count>\d{1,3}) (?P<unit>day|week|month)s? ago)\b",
    re.IGNORECASE | re.ASCII,
)


class Period(NamedTuple):
    start: datetime
    end: datetime  # not included


class NamedTime(NamedTuple):
    text: str
    periods: list[Period]


def midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day).astimezone()


def days(first: date, count: int) -> Period:
    return Period(midnight(first), midnight(first + timedelta(count)))


def month(year: int, number: int) -> Period:
    return days(date(year, number, 1), calendar.monthrange(year, number)[1])


def bound(name: str, text: str) -> Period:
    """Reads the value of `since` or `until` as a day, a month or an instant."""
    value = text.strip().lower()
    try:
        if value in ("today", "yesterday"):
            return _named_day(value, date.today())
        if age := re.fullmatch(r"(\d+) ?([mhdw])", value):
            instant = datetime.now().astimezone() - timedelta(**{UNITS[age[2]]: int(age[1])})
        elif re.fullmatch(r"\d{4}-\d\d", value):
            return month(int(value[:4]), int(value[5:]))
        elif len(value) <= len("2026-01-31"):
            return days(date.fromisoformat(value), 1)
        else:
            instant = datetime.fromisoformat(value.upper()).astimezone()
        return Period(instant, instant + timedelta(microseconds=1))
    except (ValueError, OverflowError, OSError):
        with blaming(name):
            raise UsageError(
                f"{name} cannot be {text!r}. Give an ISO date or time (2026-03-01, 2026-03-01T14:00), "
                "an age (2h, 7d, 2w), today or yesterday."
            ) from None


def named_in(query: str) -> NamedTime | None:
    """Finds the time that a query speaks of. A date without a year may be in any recent one."""
    today = date.today()
    for pattern in DATES:
        if match := pattern.search(query):
            parts = match.groupdict()
            years = [int(parts["year"])] if parts.get("year") else range(today.year - 9, today.year + 1)
            if periods := [period for year in years if (period := _dated(year, parts.get("month"), parts.get("day")))]:
                return NamedTime(match[0], periods)
    if match := RELATIVE.search(query):
        words = {name: word.lower() for name, word in match.groupdict("").items()}
        return NamedTime(match[0], [_relative(words, today)])
    return None


def _named_day(name: str, today: date) -> Period:
    return days(today - timedelta(days=1) if name == "yesterday" else today, 1)


def _dated(year: int, month_name: str | None, day: str | None) -> Period | None:
    if month_name is None:
        return Period(month(year, 1).start, month(year, 12).end)
    names = [name[:3] for name in MONTHS]
    number = int(month_name) if month_name.isdigit() else names.index(month_name[:3].casefold()) + 1
    try:
        return days(date(year, number, int(day)), 1) if day else month(year, number)
    except ValueError:
        return None


def _relative(parts: dict[str, str], today: date) -> Period:
    is_last = parts["which"] == "last"
    if parts["day"]:
        return _named_day(parts["day"], today)
    if parts["weekday"]:
        days_ago = (today.weekday() - WEEKDAYS.index(parts["weekday"])) % 7 or 7
        return days(today - timedelta(days_ago), 1)
    if parts["unit"]:
        length = {"day": 1, "week": 7, "month": 30}[parts["unit"]]
        return days(today - timedelta(int(parts["count"]) * length + length // 2), length)
    if parts["period"] == "week":
        monday = today - timedelta(today.weekday())
        return days(monday - timedelta(weeks=1) if is_last else monday, 7)
    if parts["period"] == "month":
        within = today.replace(day=1) - timedelta(days=1) if is_last else today
        return month(within.year, within.month)
    year = today.year - 1 if is_last else today.year
    return Period(month(year, 1).start, month(year, 12).end)
