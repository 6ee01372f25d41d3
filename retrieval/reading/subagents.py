"""Which call started which sub-agent. Harnesses name only the parent, so the call is recognised by what it says."""

import re
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import QuerySet

from conversations.models import OPENS_TURN, Call, Event, Outcome, Thread

STARTING_TOOLS = r"(?i)agent|task$|delegate|workflow"
TASK_CHARACTERS = 400
SHORTEST_ID = 7  # A shorter one could stand in a result by chance.
CLOCK_DRIFT = timedelta(seconds=2)


def parent_of(thread: Thread) -> Thread | None:
    return _relatives(thread).filter(session_id=thread.parent_session_id).first() if thread.parent_session_id else None


def children_of(thread: Thread) -> QuerySet[Thread]:
    return _relatives(thread).filter(parent_session_id=thread.session_id, is_noise=False).order_by("started_at")


def may_start_one(event: Event) -> bool:
    return event.kind == "tool" and bool(re.search(STARTING_TOOLS, event.tool))


def starting_call(parent: Thread, child: Thread) -> Event | None:
    return next((call for _, call in starting_calls(parent, [child])), None)


def starting_calls(parent: Thread, children: list[Thread]) -> Iterator[tuple[Thread, Event]]:
    """Pairs sub-agents with their calls, leaving out those whose call cannot be told."""
    candidates = Call.objects.in_thread(parent).filter(is_shell=False, event__tool__regex=STARTING_TOOLS)
    calls = list(candidates.select_related("event", "result")) if children else []
    for child in children:
        if call := _answered_with_id(calls, child) or _giving_task(calls, child):
            yield child, call.event


def _relatives(thread: Thread) -> QuerySet[Thread]:
    return Thread.objects.filter(source=thread.source, event_count__gt=0)


def _answered_with_id(calls: list[Call], child: Thread) -> Call | None:
    agent_id = re.split("[/:]", child.session_id)[-1].removeprefix("agent-")
    if len(agent_id) < SHORTEST_ID:
        return None
    for call in calls:
        if agent_id in call.event.text:  # It was known before this call, which only waits for it or resumes it.
            return None
        if call.result and agent_id in call.result.text:
            return call
    return None


def _giving_task(calls: list[Call], child: Thread) -> Call | None:
    """Of several calls with the same task, the last one before the sub-agent began is taken."""
    task = Event.objects.filter(OPENS_TURN, thread=child, inherited=False).order_by("pk").first()
    opening = task.text.strip()[:TASK_CHARACTERS] if task else ""
    if task is None or not opening:
        return None
    giving = [call for call in calls if opening in call.event.text]
    earlier = [call for call in giving if not (call.event.at and task.at and call.event.at > task.at + CLOCK_DRIFT)]
    return max(earlier, key=lambda call: (call.outcome != Outcome.FAILED, call.pk), default=None)
