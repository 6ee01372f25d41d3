"""Which passages hold a term."""

import time
from collections.abc import Callable, Iterable

import numpy as np

from conversations import addresses, fulltext, passages
from conversations.masking import shown
from conversations.models import Event, Thread
from retrieval.search.catalogue import Integers
from retrieval.search.query import Term

SCAN_SECONDS = 20
NONE: Integers = np.empty(0, dtype=np.int64)


def matching(expression: str) -> Integers:
    """In order of address."""
    found = fulltext.matches(expression)
    # Two sorted runs, which a stable sort merges in one pass.
    return np.sort(np.fromstring(found, dtype=np.int64, sep=","), kind="stable") if found else NONE


def holding(term: Term) -> Integers:
    first, *rest = term.windows()
    found = matching(first.expression)
    for window in rest:
        if len(found):
            found = found[np.isin(addresses.event_of(found), addresses.event_of(matching(window.expression)))]
    return found


def scan(threads: Iterable[Thread], find: Callable[[str], int]) -> tuple[Integers, bool]:
    """Reads every event; `find` gives the place of a match, or -1. Also returns whether time ran out first."""
    found: list[int] = []
    deadline = time.monotonic() + SCAN_SECONDS
    for thread in threads:
        if time.monotonic() > deadline:
            return np.sort(np.array(found, dtype=np.int64)), True
        title = addresses.event(thread.pk, addresses.TITLE_POSITION), "title", "", thread.title * thread.is_named
        for key, kind, label, text in [title, *thread.events.values_list("pk", "kind", "label", "text")]:
            # Matching inside a secret would let a caller spell it out, a letter at a time.
            if (place := find(text)) >= 0 and find(shown(text)) >= 0:
                spans = passages.spans(text, kind)
                piece = next((piece for piece, (_, end) in enumerate(spans) if place < end), len(spans) - 1)
                length = spans[piece][1] - spans[piece][0]
                found.append(addresses.passage(key, piece, "echo" if label == Event.ECHO else kind, length))
    return np.sort(np.array(found, dtype=np.int64)), False
