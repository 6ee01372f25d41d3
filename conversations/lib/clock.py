"""Ages of recorded times, on a machine whose clock may have gone back, or may once have been far ahead."""

import os
import time
from datetime import UTC, datetime, timedelta

from conversations import provider
from conversations.lib.command import counted

DRIFT = timedelta(minutes=5)  # that a clock may be corrected by without anyone remarking on it
_SAMPLE_TIMES = range(1_600_000_000, 2_000_000_000, 8_000_000)  # every three months, from 2020 to 2033


def parse(text: str) -> datetime:
    if (moment := provider.moment(text)) is None:
        raise ValueError(f"{text!r} is not a time")
    return moment


def zone() -> list[object]:
    """Identifies the local time zone. A process may keep its zone after the system's has changed, so both count."""
    offsets = [time.localtime(second).tm_gmtoff for second in _SAMPLE_TIMES]
    return [os.environ.get("TZ"), os.path.realpath("/etc/localtime"), offsets]


def distance(moment: datetime) -> timedelta:
    """How far a time is from now, in either direction. One that lies far ahead proves nothing recent."""
    return abs(datetime.now(UTC) - moment)


def is_ahead(moment: datetime) -> bool:
    return moment - datetime.now(UTC) > DRIFT


def is_due(last: datetime, interval: timedelta) -> bool:
    """Work that was last done "in the future" is due, or it would wait for the clock to catch up."""
    return is_ahead(last) or distance(last) > interval


def ago(moment: datetime) -> str:
    if is_ahead(moment):
        return f"on {moment:%Y-%m-%d}, by a clock that was ahead of this one"
    hours = distance(moment) // timedelta(hours=1)
    if hours >= 48:
        return f"{counted(hours // 24, 'day')} ago"
    if hours:
        return f"{counted(hours, 'hour')} ago"
    return "within the hour"
