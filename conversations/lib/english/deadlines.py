"""Reads the day that an English sentence names, counting from the day on which it was said."""

import calendar
import re
from datetime import date, timedelta

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "ten": 10}
LEADS = ("by ", "on ", "before ", "due ", "until ")
FRIDAY = 4
SUNDAY = 6
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_BY = f"(?:{'|'.join(LEADS)})(?:the )?"
PHRASE = re.compile(
    rf"""\b(?:
        (?P<today>today|tonight|eod|this\ (?:morning|afternoon|evening)|end\ of\ (?:the\ )?day)
        |(?P<day_after>day\ after\ )?(?P<tomorrow>tomorrow)
        |(?<!last\ )(?<!since\ )(?<!from\ )(?<!every\ )(?P<next>next\ )?(?P<weekday>{"|".join(DAYS)})
        |(?P<which>this|next|end\ of(?:\ the|\ this)?)\ (?P<period>weekend|week|month)
        |(?:in|within)\ (?P<count>\d{{1,3}}|{"|".join(NUMBERS)})\ (?P<unit>day|week)s?
        |{_BY.replace(" ", "[ ]")}(?:
            (?P<iso>\d{{4}}-\d\d-\d\d)
            |(?P<month>{_MONTH})\.?\ (?P<day>\d\d?)(?:st|nd|rd|th)?
            |(?P<day_first>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?(?P<month_last>{_MONTH})
            |(?P<ordinal>\d\d?)(?:st|nd|rd|th)(?!\ ?\w)
        )
    )\b(?!['’]s)""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)


def due(sentence: str, said: date) -> date | None:
    """Returns the day that a sentence names. A period is due on its last working day."""
    matches = list(PHRASE.finditer(sentence.lower()))
    if not matches:
        return None
    best = next((match for match in matches if not _is_bare_weekday(match)), matches[0])
    try:
        return _day_named(best, said)
    except (ValueError, OverflowError):  # February 30
        return None


def _is_bare_weekday(match: re.Match[str]) -> bool:
    """Tells a day that may be only a name, as in "the Friday report", from one that follows "by" or "on"."""
    before = match.string[: match.start()]
    return match.lastgroup == "weekday" and not before.endswith(LEADS)


def _day_named(match: re.Match[str], said: date) -> date:
    if match["today"]:
        return said
    if match["tomorrow"]:
        return said + timedelta(days=2 if match["day_after"] else 1)
    if match["weekday"]:
        weekday = DAYS.index(match["weekday"])
        is_next_week = bool(match["next"]) or weekday <= said.weekday()
        return _in_week(said, weekday, following=is_next_week)
    if match["period"] == "month":
        year, month = _month(said, following=match["which"] == "next")
        _, last_day = calendar.monthrange(year, month)
        return date(year, month, last_day)
    if match["period"]:
        last_weekday = SUNDAY if match["period"] == "weekend" else FRIDAY
        return max(said, _in_week(said, last_weekday, following=match["which"] == "next"))
    if match["count"]:
        count = NUMBERS.get(match["count"]) or int(match["count"])
        return said + (timedelta(weeks=count) if match["unit"] == "week" else timedelta(days=count))
    if match["ordinal"]:
        day = int(match["ordinal"])
        year, month = _month(said, following=day < said.day)
        return date(year, month, day)
    if match["iso"]:
        return date.fromisoformat(match["iso"])
    month_name = match["month"] or match["month_last"]
    month = MONTHS.index(month_name[:3]) + 1
    day = int(match["day"] or match["day_first"])
    has_passed = (month, day) < (said.month, said.day)
    return date(said.year + 1 if has_passed else said.year, month, day)


def _in_week(said: date, weekday: int, *, following: bool) -> date:
    """Returns that day of the week of `said`, or of the following week."""
    day = said + timedelta(days=weekday - said.weekday())
    return day + timedelta(weeks=1) if following else day


def _month(said: date, *, following: bool) -> tuple[int, int]:
    """Returns the year and month of `said`, or those of the following month."""
    if not following:
        return said.year, said.month
    if said.month == 12:
        return said.year + 1, 1
    return said.year, said.month + 1
