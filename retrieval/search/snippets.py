"""Cuts the part of an event that shows why it matched."""

from conversations.index import passages
from conversations.masking import masked
from retrieval.search.highlights import Highlighter


class Snippet:
    def __init__(self, text: str, kind: str, piece: int, highlighter: Highlighter | None) -> None:
        spans = passages.spans(text, kind)
        self.text = text
        self.start, end = spans[min(piece, len(spans) - 1)]
        found = highlighter.spans(text[self.start : end + passages.OVERLAP]) if highlighter else ()
        self.matches = [(self.start + first, self.start + last, term) for first, last, term in found]

    def _densest(self, width: int) -> tuple[int, int]:
        """Finds the stretch with the most distinct terms."""
        best = (self.start, self.start)
        most = (0, 0)
        for first, (start, end, _) in enumerate(self.matches):
            lengths = {}  # by term
            last = end
            for begin, stop, term in self.matches[first : first + 12]:
                if stop > end and stop > start + width:
                    break
                lengths[term] = stop - begin
                last = stop
            if (worth := (len(lengths), sum(lengths.values()))) > most:
                best = (start, last)
                most = worth
        return best

    def line(self, width: int) -> str:
        """Returns about `width` characters on one line, cut between words."""
        text = self.text
        first, last = self._densest(width * 3 // 4)
        start = max(0, min(first - max(0, width - (last - first)) // 3, len(text) - width))
        end = min(len(text), start + width)
        if start and (space := text.find(" ", start, min(first, start + 15))) >= 0:
            start = space + 1
        if end < len(text) and (space := text.rfind(" ", max(last, end - 15), end)) >= 0:
            end = space
        before = "…" if start > 0 else ""
        after = "…" if end < len(text) else ""
        return before + " ".join(masked(text, start, end).split()) + after

    def lines(self, count: int, width: int) -> str:
        """Returns the matching line with `count` on each side, within `width` characters."""
        start, end = self._densest(120)
        earliest = max(0, start - width // 2)
        latest = end + width // 2
        for _ in range(count + 1):
            start = max(earliest - 1, self.text.rfind("\n", earliest, max(start, 0)))
            line_end = self.text.find("\n", end, latest)
            end = line_end + 1 if line_end >= 0 else latest
        return masked(self.text, start + 1, end).strip("\n")
