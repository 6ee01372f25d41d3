"""The days on which there was work, whether or not its source counts tokens."""

from datetime import date
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet

from conversations.models import OPENS_TURN, Event
from retrieval.stats.selection import LOCAL_DAY, UsageSelection


def threads_by_day(selection: UsageSelection) -> dict[date, int]:
    """A thread is active on the days of its own prompts and counted replies, and on the day it last changed."""
    threads = selection.threads.filter(event_count__gt=0, is_noise=False)
    if selection.model:
        # Where there are replies, only they say on which days a model was in use.
        threads = threads.filter(selection.model, usage=None)
    prompts = Event.objects.filter(OPENS_TURN, thread__in=threads, inherited=False)

    def days(rows: QuerySet[Any], thread: str) -> Any:
        return rows.filter(selection.period).annotate(day=LOCAL_DAY, who=F(thread)).values("day", "who")

    active = days(selection.replies(), "thread_id").union(
        days(prompts.annotate(moment=F("at")), "thread_id"), days(threads.annotate(moment=F("updated_at")), "pk")
    )
    sql, parameters = active.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT day, count(*) FROM ({sql}) WHERE day IS NOT NULL GROUP BY day", parameters)
        return {date.fromisoformat(day): count for day, count in cursor.fetchall()}
