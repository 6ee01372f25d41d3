"""Which passages hold a term."""

import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from conversations.index import fulltext, passages
from conversations.index.arrays import integers
from conversations.masking import masked
from conversations.models import Event, Thread, addresses
from retrieval.search import note_passages
from retrieval.search.arrays import Integers
from retrieval.search.query import Term

SCAN_SECONDS = 20
COMMON = 2000  # A word that is in more passages of a table than this is a common one there.
NONE: Integers = np.empty(0, dtype=np.int64)


def matching(expression: str, tables: Sequence[str] = fulltext.TABLES, most: int | None = None) -> Integers:
    """Returns the passages that fit a full-text expression, in order of address."""
    found = integers(fulltext.matches(expression, tables, most))
    if fulltext.PROSE in tables and (in_notes := note_passages.matching(expression)):
        found = np.concatenate([found, in_notes])
    return np.sort(found, kind="stable")  # Sorted runs, which a stable sort merges in one pass.


def union(lists: list[Integers]) -> Integers:
    if len(lists) < 2:
        return lists[0] if lists else NONE
    every = np.sort(np.concatenate(lists), kind="stable")
    return every.compress(np.diff(every, prepend=-1) != 0)


class TermLists:
    """Reads each term's passages once for a search, and no further than it is asked to."""

    def __init__(self) -> None:
        self.starts: dict[tuple[str, str], Integers] = {}
        self.wholes: dict[str, Integers] = {}

    def first_passages(self, term: Term, table: str) -> Integers:
        """Returns all of a term's passages in a table, unless it is common there."""
        if (key := (term.expression, table)) not in self.starts:
            self.starts[key] = matching(term.expression, [table], COMMON + 1)
        return self.starts[key]

    def is_common(self, term: Term, table: str) -> bool:
        return len(self.first_passages(term, table)) > COMMON

    def is_held(self, term: Term) -> bool:
        if len(term.windows()) > 1:
            return len(self.whole(term)) > 0
        return any(len(self.first_passages(term, table)) for table in fulltext.TABLES)

    def whole(self, term: Term) -> Integers:
        if term.expression not in self.wholes:
            first, *rest = term.windows()
            found = union([self._whole_in(first, table) for table in fulltext.TABLES])
            for window in rest:
                if len(found):
                    found = found[np.isin(addresses.event_of(found), addresses.event_of(matching(window.expression)))]
            self.wholes[term.expression] = found
        return self.wholes[term.expression]

    def _whole_in(self, term: Term, table: str) -> Integers:
        return matching(term.expression, [table]) if self.is_common(term, table) else self.first_passages(term, table)


def scan(threads: Iterable[Thread], find: Callable[[str], int]) -> tuple[Integers, bool]:
    """Reads every event; `find` gives the place of a match, or -1. Also returns whether time ran out first."""
    found: list[int] = []
    deadline = time.monotonic() + SCAN_SECONDS
    for thread in threads:
        if time.monotonic() > deadline:
            return np.sort(np.array(found, dtype=np.int64)), True
        found += note_passages.scan(thread, find)
        name = thread.title if thread.is_named else ""
        title = addresses.event(thread.pk, addresses.TITLE_POSITION), "title", "", name
        for key, kind, label, text in [title, *thread.events.values_list("pk", "kind", "label", "text")]:
            # Matching inside a secret would let a caller spell it out, a letter at a time.
            if (place := find(text)) >= 0 and find(masked(text)) >= 0:
                spans = passages.spans(text, kind)
                piece = next((piece for piece, (_, end) in enumerate(spans) if place < end), len(spans) - 1)
                length = spans[piece][1] - spans[piece][0]
                found.append(addresses.passage(key, piece, "echo" if label == Event.ECHO else kind, length))
    return np.sort(np.array(found, dtype=np.int64)), False
