"""The query language. Any string is a query: what is not an operator is text."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

from conversations.index import tokenizing
from conversations.index.stopwords import STOP_WORDS

TOKEN = re.compile(r'["“”]([^"“”]*)["“”](\*?)|(\|)|([^\s|"“”]+)')
WORD = re.compile(r"[^\W_]+(?:[\u0300-\u036f\u0900-\u0dff]+[^\W_]*)*")
CONTRACTION = re.compile(r"(?<=\w)['’](?:s|d|ll|re|ve|m)\b", re.IGNORECASE)
MAX_TERMS = 32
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

    @cached_property
    def expression(self) -> str:
        """For FTS5. Words hold no quotation marks, so nothing in them is syntax."""
        first, *others = (f'"{" ".join(spelling)}"' for spelling in self.spellings)
        return " OR ".join([first + "*" * self.is_prefix, *others])

    @property
    def word(self) -> str:
        """The term as one lower-case word, if it is one."""
        return self.spellings[0][0] if len(self.spellings[0]) == 1 else ""

    def windows(self) -> list["Term"]:
        phrase = self.spellings[0]
        if len(phrase) <= WINDOW_WORDS:
            return [self]
        starts = [*range(0, len(phrase) - WINDOW_WORDS, WINDOW_WORDS // 2), len(phrase) - WINDOW_WORDS]
        last = starts[-1]
        return [Term("", (phrase[at : at + WINDOW_WORDS],), self.is_prefix and at == last) for at in starts]


@dataclass
class Query:
    terms: list[Term] = field(default_factory=list)  # what ranks a passage
    required: list[list[Term]] = field(default_factory=list)  # a thread must hold one of each list
    excluded: list[Term] = field(default_factory=list)
    run: list[str] = field(default_factory=list)  # the plain words as typed, stop words included
    has_alternatives: bool = False
    is_plain: bool = True  # free of operators and phrases

    def closeness(self) -> list[tuple[str, float, list[Term]]]:
        """FTS5 expressions for the query's words standing together, each with a weight and its terms."""
        main = [term for term in self.terms if term.weight == 1 and not term.is_quoted]
        phrase = {term: f'"{" ".join(term.spellings[-1])}"' for term in main}
        pairs = [(f"NEAR({phrase[a]} {phrase[b]}, {NEAR_WORDS})", 0.25, [a, b]) for a, b in pairwise(main)]
        if 1 < len(self.run) <= MAX_TERMS and (len(self.run) > 2 or pairs):
            pairs.append((f'"{" ".join(self.run)}"', 0.25 * min(len(self.run) - 1, 4), main))
        return pairs if self.is_plain else []


def allowed(query: Query, candidates: set[Key], holders: Callable[[Term], Iterable[Key]]) -> set[Key]:
    """Those that the operators leave."""
    for terms in query.required:
        candidates = candidates & {key for term in terms for key in holders(term)}
    return candidates - {key for term in query.excluded for key in holders(term)}


def split_words(text: str) -> tuple[str, ...]:
    return tuple(WORD.findall(unicodedata.normalize("NFC", tokenizing.searchable(text)).lower()))


def parse(text: str) -> Query:
    query = Query()
    clauses: list[tuple[str, list[Term]]] = []  # each with the operator before it
    operator = ""
    tokens = TOKEN.findall(text)
    for position, (phrase, star, bar, bare) in enumerate(tokens):
        name = "OR" if bar else bare
        if name in ("OR", "AND", "NOT") and position < len(tokens) - 1 and (clauses or name == "NOT"):
            operator, query.is_plain = name, False
        elif term := _term(
            phrase or bare, is_quoted=bool(phrase), is_prefix=bool(star) or bare.rstrip(")").endswith("*")
        ):
            if operator == "OR":
                clauses[-1][1].append(term)
                query.has_alternatives = True
            else:
                clauses.append((operator, [term]))
            operator = ""
            query.run += split_words(phrase or bare)
    operators = [*(operator for operator, _ in clauses), ""]
    optional = []
    for (operator, terms), following in zip(clauses, operators[1:], strict=True):
        if operator == "NOT":
            query.excluded += terms
        elif "AND" in (operator, following) or any(term.is_quoted for term in terms):
            query.required.append(terms)
            query.terms += terms
            query.is_plain = False
        else:
            optional += terms
    telling = [term for term in optional if term.is_prefix or not _is_stop_word(term)]
    for term in telling if telling or query.terms else optional:
        query.terms += [term, *_parts(term)]
    distinct = {term.expression: term for term in sorted(query.terms, key=lambda term: term.weight)}
    kept = sorted(distinct.values(), key=lambda term: (not term.is_quoted, -term.weight, -len(term.text)))[:MAX_TERMS]
    query.terms = [term for term in dict.fromkeys(query.terms) if term in kept]
    return query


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
