"""Reads only as much of a common word's matches as it takes to find the best passages.

A passage with nothing but one common word cannot beat the many that have more, so such a word is looked up only beside
the query's other words. Every choice here rests on exact counts, so the order of ingest never changes an answer.
"""

from functools import partial, reduce

import numpy as np

from conversations.index import fulltext
from conversations.index.stopwords import STOP_WORDS
from conversations.models import addresses
from retrieval.search import postings
from retrieval.search.arrays import Integers
from retrieval.search.query import Query, Term
from retrieval.search.ranking import TermEvidence

ENOUGH_THREADS = 50
# Counting a common word's tool calls and output would take longer than the rest of the search.
TOOL_IO_PER_PROSE = 3


class CommonTermPruner:
    def __init__(self, query: Query, lists: postings.TermLists) -> None:
        self.query = query
        self.lists = lists
        self.found: dict[Term, list[Integers]] = {term: [] for term in query.terms}
        self.common = {
            table: [term for term in query.terms if lists.is_common(term, table)] for table in fulltext.TABLES
        }
        self.has_read_tool_io = False  # for common words without a rare one
        self.is_partial = False

    def evidence(self) -> list[TermEvidence]:
        frequencies = {term: self._frequency(term) for term in self.query.terms}
        for table in fulltext.TABLES:
            self._read_rare(table)
        for table in fulltext.TABLES:
            self._read_common(table, sorted(self.common[table], key=frequencies.__getitem__))
        closeness = self._closeness()
        return [*(TermEvidence(self._holders(term), frequencies[term], term.weight) for term in self.found), *closeness]

    def _frequency(self, term: Term) -> int:
        prose = len(self.lists.first_passages(term, fulltext.PROSE))
        tool_io = len(self.lists.first_passages(term, fulltext.TOOL_IO))
        if term in self.common[fulltext.PROSE]:
            prose = fulltext.count(term.expression, [fulltext.PROSE])
        if term in self.common[fulltext.TOOL_IO]:
            tool_io = max(tool_io, TOOL_IO_PER_PROSE * prose)
        return prose + tool_io

    def _read_rare(self, table: str) -> None:
        """Reads the rare words everywhere, and the common ones beside them."""
        rare = [term for term in self.query.terms if term not in self.common[table]]
        for term in rare:
            self.found[term].append(self.lists.first_passages(term, table))
        if any_rare := " OR ".join(term.expression for term in rare if len(self.lists.first_passages(term, table))):
            for term in self.common[table]:
                self.found[term].append(postings.matching(f"({term.expression}) AND ({any_rare})", [table]))

    def _read_common(self, table: str, common: list[Term]) -> None:
        """Reads all the common words together, and then fewer and fewer, until better passages abound."""
        for count in range(len(common), 0, -1):
            if self._threads_with(count) >= ENOUGH_THREADS:
                self.is_partial = True
                return
            self.has_read_tool_io = table == fulltext.TOOL_IO
            groups = [common[:count]] if count > 1 else [[term] for term in common]
            for group in groups:
                together = postings.matching(" AND ".join(f"({term.expression})" for term in group), [table])
                for term in group:
                    self.found[term].append(together)

    def _holders(self, term: Term) -> Integers:
        self.found[term] = [postings.union(self.found[term])]
        return self.found[term][0]

    def _threads_with(self, count: int) -> int:
        """Counts the threads that are known to have a passage with so many of the terms."""
        every = np.sort(np.concatenate([self._holders(term) for term in self.found]), kind="stable")
        # In a sorted list, a passage that is there `count` times equals the one `count - 1` places before it.
        later = every[count - 1 :]
        is_repeated = later == every[: len(later)]
        passages = later[is_repeated]
        return int(np.count_nonzero(np.diff(addresses.thread_of(addresses.event_of(passages)), prepend=-1)))

    def _closeness(self) -> list[TermEvidence]:
        found = []
        for expression, weight, terms in self.query.closeness():
            # A longer phrase may be a pasted error message, which only tool output holds.
            is_pair = len(self.query.words) == 2 or expression.startswith("NEAR")
            is_all_common = set(terms) <= set(self.common[fulltext.TOOL_IO])
            tables = [table for table in fulltext.TABLES if self._may_meet(terms, table)]
            if is_pair and is_all_common and not self.has_read_tool_io:
                passages = postings.matching(expression, [fulltext.PROSE])
                frequency = len(passages) * (1 + TOOL_IO_PER_PROSE)
            else:
                passages = postings.matching(expression, tables if is_pair else self._with_phrase(tables))
                frequency = len(passages)
            found.append(TermEvidence(passages, frequency, weight, is_term=False))
            for term in terms:
                self.found[term].append(passages)
        return found

    def _may_meet(self, terms: list[Term], table: str) -> bool:
        """Whether one passage has all the rare ones among some terms. If not, the table need not be asked for them."""
        rare = [self.lists.first_passages(term, table) for term in terms if term not in self.common[table]]
        return not rare or len(reduce(partial(np.intersect1d, assume_unique=True), rare)) > 0

    def _with_phrase(self, tables: list[str]) -> list[str]:
        """Keeps the tables that may hold the query as a phrase, without reading its stop words' long lists."""
        content_words = [f'"{word}"' for word in self.query.words if word not in STOP_WORDS]
        if len(content_words) < 2 or len(content_words) == len(self.query.words):
            return tables
        near = f"NEAR({' '.join(content_words)}, {len(self.query.words)})"
        return [table for table in tables if len(postings.matching(near, [table], most=1))]
