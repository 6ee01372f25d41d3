"""Finds the events in which a commit or a pull request is named."""

import re
from collections.abc import Iterator

from conversations.models import Event, addresses
from retrieval.search import postings

CHUNK = 500


def mentions(expression: str, pattern: re.Pattern[str]) -> Iterator[tuple[Event, re.Match[str]]]:
    """Yields every match of `pattern` in the events that the full-text `expression` finds, in order."""
    keys = sorted(set(addresses.event_of(postings.matching(expression)).tolist()))
    for start in range(0, len(keys), CHUNK):
        events = Event.objects.filter(pk__in=keys[start : start + CHUNK]).exclude(label=Event.ECHO)
        for event in events.order_by("pk"):
            for match in pattern.finditer(event.text):
                yield event, match
