"""The query language. Any string is a query: what is not an operator is text."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

from conversations.index import tokenizing
from conversations.index.stopwords import FRAMING_WORDS, STOP_WORDS

TOKEN = re.compile(r'["“”]([^"“”]*)["“”](\*?)|(\|)|([^\s|"“”]+)')
SEPARATOR_OR_MARK = re.compile(r"[^\w ]|_")
CONTRACTION = re.compile(r"(?<=\w)['’](?:s|d|ll|re|ve|m)\b", re.IGNORECASE)
OWN_WORDS = re.compile(
    r"\b(?:did|have|had) I\b"
    r"|\bI(?:'ve| have)? (?:ask|said|told|want|prefer|like)"
    r"|\b(?:my|the user'?s?) (?:rule|instruction|ask|said|want|prefer)"
    r"|\b(?:preferences?|feedback)\b",
    re.IGNORECASE,
)
MAX_TERMS = 32
FRAMING_WEIGHT = 0.3
PART_WEIGHT = 0.4
NEAR_WORDS = 3
# A phrase that is longer than passages overlap is looked for in pieces of this many words.
WINDOW_WORDS = 8

Key = TypeVar("Key")


@dataclass(frozen=True)
class Term:
    """Something to look for. Any one of its `spellings`, each a phrase, is a match."""

    text: str
    spellings: tuple[tuple[str, ...], ...]
    is_prefix: bool = False
    weight: float = 1.0
    is_quoted: bool = False

    def __hash__(self) -> int:
        return hash(self.text)  # A search keeps much by term, and hashing every field each time would be slow.

    @cached_property
    def expression(self) -> str:
        """Spells the term for FTS5. Words hold no quotation marks, so nothing in them is syntax."""
        first, *others = (f'"{" ".join(spelling)}"' for spelling in self.spellings)
        return " OR ".join([f"{first}*" if self.is_prefix else first, *others])

    @property
    def word(self) -> str:
        """The term as one lower-case word, if it is one."""
        return self.spellings[0][0] if len(self.spellings[0]) == 1 else ""

    def windows(self) -> list["Term"]:
        """Cuts a long phrase into overlapping pieces, each short enough to lie within one passage."""
        phrase = self.spellings[0]
        if len(phrase) <= WINDOW_WORDS:
            return [self]
        starts = [*range(0, len(phrase) - WINDOW_WORDS, WINDOW_WORDS // 2), len(phrase) - WINDOW_WORDS]
        last = starts[-1]
        return [Term("", (phrase[at : at + WINDOW_WORDS],), self.is_prefix and at == last) for at in starts]


@dataclass(frozen=True)
class Closeness:
    """Some of a query's terms standing together."""

    expression: str  # for FTS5
    weight: float
    terms: list[Term]
    is_phrase: bool = False  # It is the whole query, word for word.
    is_in_phrase: bool = False  # It is a pair that stands together wherever the whole query does.


@dataclass
class Query:
    terms: list[Term] = field(default_factory=list)  # what ranks a passage
    required: list[list[Term]] = field(default_factory=list)  # a thread must hold one of each list
    excluded: list[Term] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # the plain words as typed, stop words included
    has_alternatives: bool = False
    is_plain: bool = True  # free of operators and phrases

    def with_light_framing(self) -> "Query":
        """Lightens words such as "reason", which say what is wanted of a topic and are seldom in the answer."""
        framing = [term for term in self.terms if term.word in FRAMING_WORDS and term.weight == 1]
        if not self.is_plain or len(framing) == len(self.terms):
            return self
        terms = [replace(term, weight=FRAMING_WEIGHT) if term in framing else term for term in self.terms]
        return replace(self, terms=terms)

    def closeness(self) -> list[Closeness]:
        """Returns the ways in which the query's words may stand together: in pairs, and last as a phrase."""
        if not self.is_plain:
            return []
        main = [term for term in self.terms if term.weight == 1 and not term.is_quoted]
        found = [self._pair(first, second) for first, second in pairwise(main)]
        if 1 < len(self.words) <= MAX_TERMS and (len(self.words) > 2 or found):
            weight = 0.25 * min(len(self.words) - 1, 4)
            found.append(Closeness(f'"{" ".join(self.words)}"', weight, main, is_phrase=True))
        return found

    def _pair(self, first: Term, second: Term) -> Closeness:
        one, other = (" ".join(term.spellings[-1]) for term in (first, second))
        after_one = [self.words[at + 1 : at + 2 + NEAR_WORDS] for at, word in enumerate(self.words) if word == one]
        is_in_phrase = any(other in words for words in after_one)
        return Closeness(f'NEAR("{one}" "{other}", {NEAR_WORDS})', 0.25, [first, second], is_in_phrase=is_in_phrase)


def allowed(query: Query, candidates: set[Key], holders: Callable[[Term], Iterable[Key]]) -> set[Key]:
    """Returns the candidates that the query's operators leave."""
    for terms in query.required:
        candidates = candidates & {key for term in terms for key in holders(term)}
    return candidates - {key for term in query.excluded for key in holders(term)}


def asks_for_own_words(text: str) -> bool:
    """Whether a query is about what the user said, as in "what did I ask for"."""
    return bool(OWN_WORDS.search(text))


def split_words(text: str) -> tuple[str, ...]:
    """Splits a text where the index's tokenizer would."""
    return tuple(SEPARATOR_OR_MARK.sub(_space_unless_mark, tokenizing.searchable(text).lower()).split())


def _space_unless_mark(character: re.Match[str]) -> str:
    return character[0] if unicodedata.category(character[0]) in ("Mn", "Mc") else " "


class Clause(NamedTuple):
    operator: str  # the one before it: AND, NOT or none
    terms: list[Term]  # alternatives


def parse(text: str) -> Query:
    query = Query()
    clauses = _read_clauses(text, query)
    optional = []
    for clause, following in pairwise([*clauses, Clause("", [])]):
        if clause.operator == "NOT":
            query.excluded += clause.terms
        elif "AND" in (clause.operator, following.operator) or any(term.is_quoted for term in clause.terms):
            query.required.append(clause.terms)
            query.terms += clause.terms
            query.is_plain = False
        else:
            optional += clause.terms
    # Stop words are searched for only if the query has nothing else.
    content_terms = [term for term in optional if term.is_prefix or not _is_stop_word(term)]
    if content_terms or query.terms:
        optional = content_terms
    for term in optional:
        query.terms += [term, *_parts(term)]
    query.terms = _most_useful(query.terms)
    return query


def _read_clauses(text: str, query: Query) -> list[Clause]:
    """Splits the text at its operators, and notes in `query` which words and operators it has."""
    clauses: list[Clause] = []
    operator = ""
    tokens = TOKEN.findall(text)
    for position, (phrase, star, bar, bare) in enumerate(tokens):
        name = "OR" if bar else bare
        is_last = position == len(tokens) - 1
        is_prefix = bool(star) or bare.rstrip(")").endswith("*")
        if name in ("OR", "AND", "NOT") and not is_last and (clauses or name == "NOT"):
            operator = name
            query.is_plain = False
        elif term := _term(phrase or bare, is_quoted=bool(phrase), is_prefix=is_prefix):
            if operator == "OR":
                clauses[-1].terms.append(term)
                query.has_alternatives = True
            else:
                clauses.append(Clause(operator, [term]))
            operator = ""
            query.words += split_words(phrase or bare)
    return clauses


def _most_useful(terms: list[Term]) -> list[Term]:
    """Drops repeats and, past the limit, the lightest and shortest terms. The rest keep their order."""
    heaviest = {term.expression: term for term in sorted(terms, key=lambda term: term.weight)}
    ranked = sorted(heaviest.values(), key=lambda term: (not term.is_quoted, -term.weight, -len(term.text)))
    kept = ranked[:MAX_TERMS]
    return [term for term in dict.fromkeys(terms) if term in kept]


def _term(text: str, *, is_quoted: bool, is_prefix: bool) -> Term | None:
    phrase = split_words(text if is_quoted else CONTRACTION.sub("", text))
    if not phrase:
        return None
    spellings = [phrase]
    if len(phrase) == 1 and (parts := tokenizing.identifier_parts(text.encode())):
        spellings.append(split_words(parts))
    return Term(text if is_quoted else text.strip(".,;:!?()[]{}*'"), tuple(spellings), is_prefix, is_quoted=is_quoted)


def _is_stop_word(term: Term) -> bool:
    return "'".join(term.spellings[0]) in STOP_WORDS


def _parts(term: Term) -> list[Term]:
    """A compound may be found apart, for less; and a run of unspaced script is a sentence, not a word."""
    phrase = term.spellings[-1]
    if names := tokenizing.symbolic_names(term.text):
        return [Term(term.text, ((names[0],),), weight=0.99)]
    if len(phrase) == 1 or term.is_prefix:
        return []
    if not tokenizing.UNSPACED_RUN.search(term.text):
        # Joined by underscores or humps it is a name, and a name's parts alone say nothing about it.
        if not re.search(r"[-/]", term.text.strip("-/")) or any(character.isdigit() for character in term.text):
            return []
        pieces = [(word,) for word in phrase if word not in STOP_WORDS]
    else:
        unspaced = [bool(tokenizing.UNSPACED_RUN.match(word)) for word in phrase]
        pairs = [phrase[at : at + 2] for at in range(len(phrase) - 1) if unspaced[at] and unspaced[at + 1]]
        pieces = [*pairs, *((word,) for word, flag in zip(phrase, unspaced, strict=True) if not flag)]  # type: ignore[list-item]
    return [Term("".join(piece), (piece,), weight=PART_WEIGHT) for piece in pieces if piece != phrase]
