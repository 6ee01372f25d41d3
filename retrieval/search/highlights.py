"""Finds in a text, near enough, what a search matched."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple, Protocol

from conversations.index import fulltext, tokenizing
from retrieval.search.query import Term

MAX_MATCHES = 60
MAX_WORDS = 12
ACCENTED = re.compile("[\u00c0-\u024f\u1ea0-\u1ef9]")
ANY_ENDING = re.compile("[a-z]*")
PLURAL_ENDING = re.compile("s?(?![a-z])")
NO_ENDING = re.compile("")


class Span(NamedTuple):
    start: int
    end: int
    term: int


class Highlighter(Protocol):
    def spans(self, text: str) -> list[Span]:
        """Returns the matches in order, and without overlaps."""

    def every_span(self, text: str) -> list[Span]:
        """Returns the matches of each term in turn, which may overlap."""


class Substring:
    def __init__(self, needle: str) -> None:
        self.pattern = re.compile(re.escape(needle), re.IGNORECASE)

    def spans(self, text: str) -> list[Span]:
        return [Span(*match.span(), 0) for match in islice(self.pattern.finditer(text), MAX_MATCHES)]

    def every_span(self, text: str) -> list[Span]:
        return self.spans(text)


class Words:
    """Plain patterns on folded text: one that ignores case and accents itself is slow both to compile and to run."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self.patterns: list[tuple[re.Pattern[str], re.Pattern[str], int]] = []
        for number, term in enumerate(terms):
            for spelling in term.spellings:
                stems = [_stem_pattern(word) for word in spelling[:MAX_WORDS]]
                pattern = re.compile(r"[a-z]{0,8}?[\W_]{0,8}".join(stems))
                ending = _ending(spelling[:MAX_WORDS][-1], is_prefix=term.is_prefix)
                self.patterns.append((pattern, ending, number))
            if re.search("[+#]", term.text):
                self.patterns.append((re.compile(re.escape(_fold(term.text))), NO_ENDING, number))

    def every_span(self, text: str) -> list[Span]:
        folded = _fold(text)
        found: list[Span] = []
        for stems, ending, term in self.patterns:
            if first := stems.search(folded):
                found += islice(_matches(text, stems.finditer(folded, first.start()), ending, term), MAX_MATCHES)
        return found

    def spans(self, text: str) -> list[Span]:
        kept = []
        position = 0
        for span in sorted(self.every_span(text), key=lambda span: (span.start, -span.end)):
            if span.start >= position:
                kept.append(span)
                position = span.end
        return kept[:MAX_MATCHES]


def _matches(text: str, stems: Iterator[re.Match[str]], ending: re.Pattern[str], term: int) -> Iterator[Span]:
    for match in stems:
        start = match.start()
        before = text[start - 1 : start]
        first = text[start]
        is_inside_word = before.isascii() and before.isalnum() and first.isascii() and not first.isupper()
        if not is_inside_word and (rest := ending.match(text, match.end())):
            yield Span(start, rest.end(), term)


def _with_any_marks(word: str) -> str:
    """Returns a pattern for a word, whose letters may carry the marks that search ignores."""
    if word.isascii():
        return re.escape(word)
    return "".join(f"{re.escape(letter)}[{tokenizing.OPTIONAL_MARKS}]*" for letter in word)


def _stem_pattern(word: str) -> str:
    stem = _with_any_marks(_fold(_stem(word)))
    # "move" is also the stem of "moving".
    return f"{stem[:-1]}(?:e|(?=ing))" if len(stem) > 3 and stem.endswith("e") else stem


def _stem(word: str) -> str:
    # Stemming may change a last letter as well as drop an ending: "happy" and "happiness" are both "happi".
    stem = fulltext.stem(word)
    return stem[:-1] if not word.startswith(stem) or (len(stem) > 4 and stem[-1] == "i") else stem


def _ending(word: str, *, is_prefix: bool) -> re.Pattern[str]:
    if tokenizing.UNSPACED_RUN.match(word):
        return NO_ENDING
    return ANY_ENDING if is_prefix or len(word) > 3 else PLURAL_ENDING


def _fold(text: str) -> str:
    """Takes out capitals and accents, and keeps the length."""
    return (text if text.isascii() else ACCENTED.sub(lambda letter: _base(letter[0]), text)).lower()


@cache
def _base(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0]


def cut(text: str, highlighter: Highlighter | None) -> list[tuple[str, bool]]:
    """Cuts a text into pieces, each with whether it is a match."""
    pieces = []
    position = 0
    for start, end, _ in highlighter.spans(text) if highlighter else ():
        pieces += [(text[position:start], False), (text[start:end], True)]
        position = end
    return [*pieces, (text[position:], False)]
