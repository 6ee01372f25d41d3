"""Ages of recorded times, on a machine whose clock may have gone back, or may once have been far ahead."""

from datetime import UTC, datetime, timedelta

from conversations import provider
from conversations.lib.command import counted

DRIFT = timedelta(minutes=5)  # that a clock may be corrected by without anyone remarking on it


def parse(text: str) -> datetime:
    if (moment := provider.moment(text)) is None:
        raise ValueError(f"{text!r} is not a time")
    return moment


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
