"""Cuts the part of an event that shows why it matched."""

from conversations.index import passages
from conversations.masking import masked
from retrieval.search.highlights import Highlighter


class Snippet:
    def __init__(self, text: str, kind: str, piece: int, highlighter: Highlighter | None) -> None:
        spans = passages.spans(text, kind)
        self.text, (self.start, end) = text, spans[min(piece, len(spans) - 1)]
        found = highlighter.spans(text[self.start : end + passages.OVERLAP]) if highlighter else ()
        self.matches = [(self.start + first, self.start + last, term) for first, last, term in found]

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
        return "…" * (start > 0) + " ".join(masked(text, start, end).split()) + "…" * (end < len(text))

    def lines(self, count: int, width: int) -> str:
        """The matching line with `count` on each side, within `width` characters."""
        start, end = self._densest(120)
        earliest, latest = max(0, start - width // 2), end + width // 2
        for _ in range(count + 1):
            start = max(earliest - 1, self.text.rfind("\n", earliest, max(start, 0)))
            end = found if (found := self.text.find("\n", end, latest) + 1) else latest
        return masked(self.text, start + 1, end).strip("\n")
