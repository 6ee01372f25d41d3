"""Reads a project's history once, and ranks what the miners find in it. The caller holds `index.reading`."""

import math
from collections.abc import Iterator

from django.db.models import QuerySet

from conversations.models import Call, Event, Thread
from conversations.models.fields import among
from conversations.projects.catalog import Project
from retrieval.memory.suggestions import commands, decisions, errors, preferences
from retrieval.memory.suggestions.findings import Finding

TYPED_LABELS = ("", "queued", "refusal")  # Other prompts are slash commands, or choices that the agent worded.
MAX_COUNTED_SESSIONS = 8  # Past this, being seen once more says nothing new.


def mine(project: Project) -> list[Finding]:
    """The likeliest to be worth keeping comes first."""
    threads = list(
        Thread.objects.filter(project__in=among(project.paths), is_noise=False).order_by("started_at", "uid")
    )
    # A sub-agent's prompts are another agent's words.
    messages = list(_messages([thread for thread in threads if not thread.is_agent]))
    calls = [call for thread in threads for call in _commands(thread)]
    findings = [
        *preferences.find(message for message in messages if message.kind == "user"),
        *decisions.find(messages),
        *commands.find(calls, project),
        *errors.find(calls),
    ]
    # One sentence may be both a preference and a decision.
    by_id = {finding.id: finding for finding in findings}
    return sorted(by_id.values(), key=_merit, reverse=True)


def _messages(threads: list[Thread]) -> Iterator[Event]:
    """Leaves out the copies that a resumed or forked session holds."""
    seen = set()
    for thread in threads:
        for message in _own_events(thread).filter(kind__in=("user", "assistant"), label__in=TYPED_LABELS):
            message.thread = thread
            if (message.at, message.text) not in seen or not message.at:
                seen.add((message.at, message.text))
                yield message


def _own_events(thread: Thread) -> QuerySet[Event]:
    return thread.events.filter(inherited=False, standing=Event.Standing.CURRENT).order_by("pk")


def _commands(thread: Thread) -> Iterator[Call]:
    calls = Call.objects.in_thread(thread).commands().filter(continues=None, event__inherited=False)
    for call in calls.select_related("event").defer("event__text"):
        call.event.thread = thread
        yield call


def _merit(finding: Finding) -> tuple[float, float]:
    repetition = math.log2(min(finding.sessions, MAX_COUNTED_SESSIONS))
    return finding.weight + repetition, finding.sightings[-1].timestamp
