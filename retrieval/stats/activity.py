"""The days on which there was work, whether or not its source counts tokens."""

from collections import Counter
from datetime import date
from typing import Any

from django.db.models import F, QuerySet

from conversations.models import OPENS_TURN, Event
from retrieval.stats.selection import LOCAL_DAY, UsageSelection


def threads_by_day(selection: UsageSelection) -> dict[date, int]:
    counts = Counter(day for day, _ in days_and_threads(selection) if day)
    return {date.fromisoformat(day): count for day, count in counts.items()}


def active_threads(selection: UsageSelection) -> set[int]:
    return {thread for _, thread in days_and_threads(selection)}


def days_and_threads(selection: UsageSelection) -> Any:
    """A thread is active on the days of its own prompts and counted replies, and on the day it last changed."""
    threads = selection.threads.filter(event_count__gt=0, is_noise=False)
    if selection.model:
        # Where there are replies, only they say on which days a model was in use.
        threads = threads.filter(selection.model, usage=None)
    prompts = Event.objects.filter(OPENS_TURN, thread__in=threads, inherited=False)

    # The union leaves each thread once on a day.
    return _days(selection, selection.replies(), "thread_id").union(
        _days(selection, prompts.annotate(moment=F("at")), "thread_id"),
        _days(selection, threads.annotate(moment=F("updated_at")), "pk"),
    )


def _days(selection: UsageSelection, rows: QuerySet[Any], thread_field: str) -> Any:
    in_period = rows.filter(selection.period)
    return in_period.annotate(day=LOCAL_DAY, active_thread=F(thread_field)).values_list("day", "active_thread")
