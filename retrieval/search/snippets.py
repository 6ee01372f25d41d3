"""Cuts the part of an event that shows why it matched."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from conversations import fulltext, passages, words
from conversations.masking import shown
from retrieval.search.query import Term

MAX_MATCHES = 60
WORD_START = r"(?:(?<![A-Za-z0-9])|(?-i:(?=[A-Z])))"  # or a hump inside a name


def pattern_for(terms: Iterable[Term]) -> re.Pattern[str] | None:
    """Finds in text, near enough, what the full-text index matched. Each term is one group."""
    groups = []
    for term in sorted(terms, key=lambda term: -len(term.text)):
        spellings = [r"[\W_]{0,8}".join(map(_word_pattern, spelling[:12])) for spelling in term.spellings]
        spellings += [re.escape(term.text)] if re.search(r"[+#]", term.text) else []
        start = "" if words.UNSPACED_RUN.match(term.spellings[0][0]) else WORD_START
        groups.append(f"({start}(?:{'|'.join(spellings)}))")
    return re.compile("|".join(groups), re.IGNORECASE) if groups else None


def _word_pattern(word: str) -> str:
    if words.UNSPACED_RUN.match(word):
        return re.escape(word)
    # Stemming may change a last letter as well as drop an ending: "happy" and "happiness" are both "happi".
    stem = fulltext.stem(word)
    stem = stem[:-1] if not word.startswith(stem) or (len(stem) > 4 and stem[-1] == "i") else stem
    ending = "(?-i:[a-z]*)" if len(word) > 3 else "s?(?-i:(?![a-z]))"
    return "".join(map(_any_accent, stem)) + ending


@cache
def _any_accent(letter: str) -> str:
    base = unicodedata.normalize("NFD", letter)[0]
    if not (base.isascii() and base.isalpha()):
        return re.escape(letter)
    return f"[{base}{_accented().get(base, '')}]"


@cache
def _accented() -> dict[str, str]:
    forms: dict[str, str] = {}
    for letter in map(chr, [*range(0xC0, 0x250), *range(0x1EA0, 0x1EFA)]):
        base = unicodedata.normalize("NFD", letter)[0]
        forms[base] = forms.get(base, "") + letter
    return forms


class Snippet:
    def __init__(self, text: str, kind: str, piece: int, pattern: re.Pattern[str] | None) -> None:
        spans = passages.spans(text, kind)
        self.text, (self.start, end) = text, spans[min(piece, len(spans) - 1)]
        found = pattern.finditer(text, self.start, end + passages.OVERLAP) if pattern else ()
        self.matches = [
            (match.start(), match.end(), match.lastindex) for match, _ in zip(found, range(MAX_MATCHES), strict=False)
        ]

    def _densest(self, width: int) -> tuple[int, int]:
        """The stretch with the most distinct terms."""
        best, most = (self.start, self.start), (0, 0)
        for first, (start, end, _) in enumerate(self.matches):
            inside = [match for match in self.matches[first : first + 12] if match[1] <= max(end, start + width)]
            lengths = {term: stop - begin for begin, stop, term in inside}
            if (worth := (len(lengths), sum(lengths.values()))) > most:
                best, most = (start, inside[-1][1]), worth
        return best

    def line(self, width: int) -> str:
        """About `width` characters on one line, cut between words."""
        text = self.text
        first, last = self._densest(width * 3 // 4)
        start = max(0, min(first - max(0, width - (last - first)) // 3, len(text) - width))
        end = min(len(text), start + width)
        if start and (space := text.find(" ", start, min(first, start + 15))) >= 0:
            start = space + 1
        if end < len(text) and (space := text.rfind(" ", max(last, end - 15), end)) >= 0:
            end = space
        return "…" * (start > 0) + " ".join(shown(text, start, end).split()) + "…" * (end < len(text))

    def lines(self, count: int, width: int) -> str:
        """The matching line with `count` on each side, within `width` characters."""
        start, end = self._densest(120)
        earliest, latest = max(0, start - width // 2), end + width // 2
        for _ in range(count + 1):
            start = max(earliest - 1, self.text.rfind("\n", earliest, max(start, 0)))
            end = found if (found := self.text.find("\n", end, latest) + 1) else latest
        return shown(self.text, start + 1, end).strip("\n")
