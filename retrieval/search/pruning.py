"""Reads only as much of a common word's matches as it takes to find the best passages.

A passage with nothing but one common word cannot beat the many that have more, so such a word is looked up only beside
the query's other words. Every choice here rests on exact counts, so the order of ingest never changes an answer.
"""

from conversations.index import fulltext
from conversations.index.stopwords import STOP_WORDS
from conversations.models import addresses
from retrieval.search import arrays, postings
from retrieval.search.arrays import Integers
from retrieval.search.query import Closeness, Query, Term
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
            table: [term for term in query.terms if lists.of(term, table).is_common] for table in fulltext.TABLES
        }
        self.beside_rare: dict[tuple[Term, str], Integers] = {}  # by common term and table
        self.frequencies: dict[Term, int] = {}
        self.has_read_tool_io = False  # for common words without a rare one
        self.is_partial = False

    def evidence(self) -> list[TermEvidence]:
        for table in fulltext.TABLES:
            self._read_rare(table)
        for table in fulltext.TABLES:
            self._read_common(table)
        closeness = self._closeness()
        terms = [TermEvidence(self._holders(term), self._frequency(term), term.weight) for term in self.found]
        return [*terms, *closeness]

    def _frequency(self, term: Term) -> int:
        if term not in self.frequencies:
            prose = self.lists.count(term, fulltext.PROSE)
            if term in self.common[fulltext.TOOL_IO]:
                tool_io = max(postings.COMMON + 1, TOOL_IO_PER_PROSE * prose)
            else:
                tool_io = self.lists.count(term, fulltext.TOOL_IO)
            self.frequencies[term] = prose + tool_io
        return self.frequencies[term]

    def _read_rare(self, table: str) -> None:
        """Reads the rare words everywhere, and the common ones beside them."""
        lists = self.lists
        rare = {term: lists.whole_in(term, table) for term in self.found if term not in self.common[table]}
        for term, passages in rare.items():
            self.found[term].append(passages)
        any_rare = " OR ".join(term.expression for term, passages in rare.items() if len(passages))
        if not (any_rare and self.common[table]):
            return
        with_rare = arrays.union(list(rare.values()))
        for term in self.common[table]:
            if read := lists.read_whole([term], table):
                beside = arrays.intersection([with_rare, *read])
            else:
                beside = postings.matching(f"({term.expression}) AND ({any_rare})", [table])
            self.found[term].append(beside)
            self.beside_rare[term, table] = beside

    def _read_common(self, table: str) -> None:
        """Reads all the common words together, and then fewer and fewer, until better passages abound."""
        common = self.common[table]
        if len(common) > 1:
            common = sorted(common, key=self._frequency)
        for count in range(len(common), 0, -1):
            if self._threads_with(count) >= ENOUGH_THREADS:
                self.is_partial = True
                return
            self.has_read_tool_io = table == fulltext.TOOL_IO
            groups = [common[:count]] if count > 1 else [[term] for term in common]
            for group in groups:
                together = self.lists.with_all(group, table)
                for term in group:
                    self.found[term].append(together)

    def _holders(self, term: Term) -> Integers:
        self.found[term] = [arrays.union(self.found[term])]
        return self.found[term][0]

    def _threads_with(self, count: int) -> int:
        """Counts the threads that are known to have a passage with so many of the terms."""
        every = arrays.merged([self._holders(term) for term in self.found])
        # In a sorted list, a passage that is there `count` times equals the one `count - 1` places before it.
        later = every[count - 1 :]
        passages = later.compress(later == every[: len(later)])
        return arrays.count_distinct(passages >> addresses.THREAD_SHIFT)

    def _closeness(self) -> list[TermEvidence]:
        found = []
        # Lists that hold every passage with the whole query as a phrase.
        around_phrase: dict[str, list[Integers]] = {table: [] for table in fulltext.TABLES}
        for close in self.query.closeness():
            # A longer phrase may be a pasted error message, which only tool output holds.
            is_pair = len(self.query.words) == 2 or not close.is_phrase
            is_all_common = set(close.terms) <= set(self.common[fulltext.TOOL_IO])
            skips_tool_io = is_pair and is_all_common and not self.has_read_tool_io
            in_tables = []
            for table in [fulltext.PROSE] if skips_tool_io else fulltext.TABLES:
                in_tables.append(self._read_close(close, table, around_phrase[table] if close.is_phrase else []))
                if close.is_in_phrase:
                    around_phrase[table].append(in_tables[-1])
            passages = arrays.union(in_tables)
            frequency = len(passages) * (1 + TOOL_IO_PER_PROSE) if skips_tool_io else len(passages)
            found.append(TermEvidence(passages, frequency, close.weight, is_term=False))
            for term in close.terms:
                self.found[term].append(passages)
        return found

    def _read_close(self, close: Closeness, table: str, within: list[Integers]) -> Integers:
        """Asks the table only if what has been read leaves it open. Every match is in each of the lists `within`."""
        read = self.lists.read_whole(close.terms, table)
        if read and [term.expression for term in close.terms] == [close.expression]:
            return read[0]
        known = [*within, *read]
        common = [term for term in close.terms if term in self.common[table]]
        if len(common) < len(close.terms):
            known += [self.beside_rare.get((term, table), arrays.NONE) for term in common]
        if known and not len(arrays.intersection(known)):
            return arrays.NONE
        if close.is_phrase and not within and not self._may_hold_phrase(table):
            return arrays.NONE
        return postings.matching(close.expression, [table])

    def _may_hold_phrase(self, table: str) -> bool:
        """Looks for the query's words together, without reading its stop words' long lists."""
        content_words = [f'"{word}"' for word in self.query.words if word not in STOP_WORDS]
        if len(content_words) < 2 or len(content_words) == len(self.query.words):
            return True
        near = f"NEAR({' '.join(content_words)}, {len(self.query.words)})"
        return len(postings.matching(near, [table], most=1)) > 0
