"""Finds the turns that only looked something up in this archive.

Such a turn holds the very words of a question, and at best a second-hand answer. Each time that the question was asked,
one more of them would stand before the thread that answers it.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from django.db.models import OuterRef, QuerySet, Subquery

from conversations.models import Event, Thread, Touch, addresses
from conversations.models.fields import among
from conversations.models.threads import CHANGES
from retrieval.search.arrays import Flags, Integers

MAX_OTHER_EVENTS = 12  # the prompt, some words, and a few calls that load a tool or check the answer


@dataclass
class Lookups:
    """Runs of events, in order of address. A first turn's run takes in the title, which is made from it."""

    starts: Integers
    ends: Integers  # each just after its run

    def hold(self, events: Integers) -> Flags:
        started = np.searchsorted(self.starts, events, side="right")
        ended = np.searchsorted(self.ends, events, side="right")
        return np.greater(started, ended)

    def replacing(self, threads: list[int], others: "Lookups") -> "Lookups":
        """Returns these runs, with `others` in place of those in some threads."""
        stays = ~np.isin(addresses.thread_of(self.starts), threads)
        starts = np.concatenate([self.starts[stays], others.starts])
        ends = np.concatenate([self.ends[stays], others.ends])
        return Lookups(np.sort(starts), np.sort(ends))


def find_lookups(threads: QuerySet[Thread]) -> Lookups:
    turns = sorted(_short_turns_with_echoes(threads))
    events = [event for start, end, _ in turns for event in range(start, end)]
    edits = set(Touch.objects.filter(event__in=among(events), operation__in=CHANGES).values_list("event", flat=True))
    starts = []
    ends = []
    for start, end, is_first in turns:
        if edits.isdisjoint(range(start, end)):
            title = addresses.event(addresses.thread_of(start), addresses.TITLE_POSITION)
            starts.append(title if is_first else start)
            ends.append(end)
    return Lookups(np.array(starts, dtype=np.int64), np.array(ends, dtype=np.int64))


def _short_turns_with_echoes(threads: QuerySet[Thread]) -> list[tuple[int, int, bool]]:
    """Returns each turn's start and end, and whether it is the first of its thread."""
    prompts = Event.objects.filter(thread=OuterRef("thread"), opens_turn=True).values("pk")
    # Nobody asked for what a hook injected.
    calls = Event.objects.filter(label=Event.ECHO, thread__in=threads).exclude(kind="system")
    echoes = calls.values_list(
        Subquery(prompts.filter(pk__lt=OuterRef("pk")).order_by("-pk")[:1]),
        Subquery(prompts.filter(pk__gt=OuterRef("pk")).order_by("pk")[:1]),
        Subquery(prompts.order_by("pk")[:1]),
        "thread__event_count",
    )
    turns = []
    for (prompt, next_prompt, first_prompt, event_count), echo_count in Counter(echoes).items():
        if prompt:
            end = next_prompt or addresses.event(addresses.thread_of(prompt), event_count) + 1
            if end - prompt - echo_count <= MAX_OTHER_EVENTS:
                turns.append((prompt, end, prompt == first_prompt))
    return turns
