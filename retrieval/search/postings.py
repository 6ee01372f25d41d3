"""Which passages hold a term."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from conversations.index import fulltext, passages
from conversations.index.arrays import integers
from conversations.masking import masked
from conversations.models import Event, Thread, addresses
from retrieval.search import arrays, note_passages
from retrieval.search.arrays import Integers
from retrieval.search.query import Term

SCAN_SECONDS = 20
COMMON = 2000  # A word that is in more passages of a table than this is a common one there.
# A common word's prose is still read whole if it has at most so many times as much. That is quicker than asking the
# table for the word's count, and then for the word beside each of the others.
WHOLE_PROSE_FACTOR = 5


def matching(
    expression: str, tables: Sequence[str] = fulltext.TABLES, most: int | None = None, after: int = 0
) -> Integers:
    """Returns the passages that fit a full-text expression, in order of address."""
    found = integers(fulltext.matches(expression, tables, most, after))
    if in_notes := _in_notes(expression, tables, after):
        found = np.concatenate([found, in_notes])
    found.sort(kind="stable")  # Sorted runs, which a stable sort merges in one pass.
    return found


def _in_notes(expression: str, tables: Sequence[str], after: int) -> list[int]:
    found = note_passages.matching(expression) if fulltext.PROSE in tables else []
    return [passage for passage in found if passage > after]


@dataclass
class TermList:
    """What is known so far of a term's passages in one table."""

    passages: Integers  # the first of them
    is_whole: bool
    is_common: bool

    @property
    def last(self) -> int:
        return int(self.passages[-1]) if len(self.passages) else 0


class TermLists:
    """Reads each term's passages once for a search, and no further than it is asked to."""

    def __init__(self) -> None:
        self.lists: dict[tuple[str, str], TermList] = {}  # by expression and table
        self.wholes: dict[str, Integers] = {}

    def of(self, term: Term, table: str) -> TermList:
        """The list is whole, unless the term is common in the table."""
        if (key := (term.expression, table)) not in self.lists:
            self.lists[key] = self._start(term, table)
        return self.lists[key]

    def _start(self, term: Term, table: str) -> TermList:
        # A word that is common in prose nearly always is in tool traffic too, and counting shows that sooner.
        is_suspect = table == fulltext.TOOL_IO and self.of(term, fulltext.PROSE).is_common
        if is_suspect and fulltext.count(term.expression, [table], COMMON + 1) > COMMON:
            return TermList(arrays.NONE, is_whole=False, is_common=True)
        most = WHOLE_PROSE_FACTOR * COMMON if table == fulltext.PROSE else COMMON
        first = matching(term.expression, [table], most + 1)[: most + 1]
        return TermList(first, is_whole=len(first) <= most, is_common=len(first) > COMMON)

    def is_held(self, term: Term) -> bool:
        if len(term.windows()) > 1:
            return len(self.whole(term)) > 0
        lists = (self.of(term, table) for table in fulltext.TABLES)
        return any(known.is_common or len(known.passages) for known in lists)

    def count(self, term: Term, table: str) -> int:
        known = self.of(term, table)
        if known.is_whole:
            return len(known.passages)
        rest = fulltext.count(term.expression, [table], after=known.last)
        return len(known.passages) + rest + len(_in_notes(term.expression, [table], known.last))

    def read_whole(self, terms: list[Term], table: str) -> list[Integers]:
        """Returns the lists of those terms whose passages in a table have all been read."""
        return [known.passages for term in terms if (known := self.of(term, table)).is_whole]

    def whole(self, term: Term) -> Integers:
        if term.expression not in self.wholes:
            first, *rest = term.windows()
            found = arrays.union([self.whole_in(first, table) for table in fulltext.TABLES])
            for window in rest:
                if len(found):
                    found = found[np.isin(addresses.event_of(found), addresses.event_of(matching(window.expression)))]
            self.wholes[term.expression] = found
        return self.wholes[term.expression]

    def whole_in(self, term: Term, table: str) -> Integers:
        known = self.of(term, table)
        if not known.is_whole:
            known.passages = np.concatenate([known.passages, matching(term.expression, [table], after=known.last)])
            known.is_whole = True
        return known.passages

    def with_all(self, terms: list[Term], table: str) -> Integers:
        if len(terms) == 1:
            return self.whole_in(terms[0], table)
        if read := self.read_whole(terms, table):
            shared = arrays.intersection(read)
            if len(read) == len(terms) or not len(shared):
                return shared
        return matching(" AND ".join(f"({term.expression})" for term in terms), [table])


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
