"""Reads the day that an English sentence names, counting from the day on which it was said."""

import calendar
import re
from datetime import date, timedelta

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "ten": 10}
LEADS = ("by ", "on ", "before ", "due ", "until ")
FRIDAY, SUNDAY = 4, 6
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_BY = f"(?:{'|'.join(LEADS)})(?:the )?"
PHRASE = re.compile(
    rf"""\b(?:
        (?P<today>today|tonight|eod|this\ (?:morning|afternoon|evening)|end\ of\ (?:the\ )?day)
        |(?P<overmorrow>day\ after\ )?(?P<tomorrow>tomorrow)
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
    """A period is due on its last working day."""
    if not (matches := list(PHRASE.finditer(sentence.lower()))):
        return None
    # In "the Friday report", a bare day is only a name.
    dates = [own for own in matches if own.lastgroup != "weekday" or own.string[: own.start()].endswith(LEADS)]
    try:
        return _named((dates or matches)[0], said)
    except (ValueError, OverflowError):  # February 30
        return None


def _named(match: re.Match[str], said: date) -> date:
    monday = said - timedelta(days=said.weekday())
    if match["today"] or match["tomorrow"]:
        return said + timedelta(days=bool(match["tomorrow"]) + bool(match["overmorrow"]))
    if match["weekday"]:
        weekday = DAYS.index(match["weekday"])
        is_next_week = bool(match["next"]) or weekday <= said.weekday()
        return monday + timedelta(days=weekday, weeks=is_next_week)
    if match["period"] == "month":
        year, month = divmod(12 * said.year + said.month - 1 + (match["which"] == "next"), 12)
        return date(year, month + 1, calendar.monthrange(year, month + 1)[1])
    if match["period"]:
        last = SUNDAY if match["period"] == "weekend" else FRIDAY
        return max(said, monday + timedelta(days=last, weeks=match["which"] == "next"))
    if match["count"]:
        count = NUMBERS.get(match["count"]) or int(match["count"])
        return said + timedelta(days=count * (7 if match["unit"] == "week" else 1))
    if match["ordinal"]:
        year, month = divmod(12 * said.year + said.month - 1 + (int(match["ordinal"]) < said.day), 12)
        return date(year, month + 1, int(match["ordinal"]))
    if match["iso"]:
        return date.fromisoformat(match["iso"])
    place = MONTHS.index((match["month"] or match["month_last"])[:3]) + 1, int(match["day"] or match["day_first"])
    return date(said.year + (place < (said.month, said.day)), *place)
