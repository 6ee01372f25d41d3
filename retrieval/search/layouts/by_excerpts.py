"""Spends the budget on the best excerpts of the whole page. A thread that has none may get only its title."""

import re

from retrieval.search.answer import snippet_of
from retrieval.search.excerpts.excerpt import Excerpt, joined
from retrieval.search.layouts.frame import Layout, header, hit_line, short_header
from retrieval.search.request import SearchRequest
from retrieval.search.results import Hit, ResultPage, ThreadResult

TITLE_WIDTH = 60
SNIPPET_WIDTH = 130
# Some agents link each file that they name to its absolute path, which takes the room of a sentence.
FILE_LINK = re.compile(r"\[([^\[\]\n]+)\]\(/[^\s():]+/[^\s():]+(:\d+)?\)")


class ExcerptLayout(Layout):
    def __init__(self, request: SearchRequest, page: ResultPage) -> None:
        super().__init__(request, page)
        self.headers: dict[int, str] = {}  # by thread key
        self.lines: dict[int, str] = {}  # by the hit's identity
        self.excerpts: dict[int, list[Excerpt]] = {}  # likewise

    def least(self, result: ThreadResult) -> str:
        return header(result, TITLE_WIDTH) if result.note else short_header(result)

    def fill(self, results: list[ThreadResult]) -> None:
        hits = [(result, hit) for result in results for hit in result.shown]
        # What the user wrote about a thread comes before anything in it.
        for result, hit in hits:
            if hit.note:
                self._offer_match(result, hit)
        # The first thread always shows why it is first.
        leader = results[0]
        for hit in leader.hits[:1]:
            self._offer_hit(leader, hit)
        offers = [(result, hit, excerpt) for result, hit in hits for excerpt in hit.excerpts]
        for result, hit, excerpt in sorted(offers, key=lambda offer: -offer[2].score):
            self._offer_excerpt(result, hit, excerpt)
        for result, hit in sorted(hits, key=lambda pair: pair[1] is not pair[0].shown[0]):
            self._offer_match(result, hit)

    def _offer_hit(self, result: ThreadResult, hit: Hit) -> None:
        if hit.excerpts:
            self._offer_excerpt(result, hit, max(hit.excerpts, key=lambda excerpt: excerpt.coverage))
        self._offer_match(result, hit)

    def _offer_excerpt(self, result: ThreadResult, hit: Hit, excerpt: Excerpt) -> None:
        taken = self.excerpts.get(id(hit), [])
        if excerpt not in taken and self._offer(result, hit, _without_file_links(joined([*taken, excerpt]))):
            self.excerpts[id(hit)] = [*taken, excerpt]

    def _offer_match(self, result: ThreadResult, hit: Hit) -> None:
        """Shows the words around a hit's match, if nothing else of it is shown."""
        is_worth_cutting = self.room > SNIPPET_WIDTH or hit is self.page.results[0].shown[0]
        if is_worth_cutting and id(hit) not in self.lines:
            text = snippet_of(self.page, result, hit).line(SNIPPET_WIDTH)
            is_repeat = any(text.strip("…") in " ".join(line.split()) for line in self.lines.values())
            if not is_repeat:
                self._offer(result, hit, text)

    def _offer(self, result: ThreadResult, hit: Hit, text: str) -> bool:
        """Shows a hit with this text, if there is room."""
        key = result.thread.pk
        if key not in self.headers:
            self.headers[key] = header(result, TITLE_WIDTH)
        line = hit_line(result, hit, text)
        lines = [line if shown is hit else self.lines.get(id(shown)) for shown in result.shown]
        has_room = self.grow(result, "\n".join([self.headers[key], *filter(None, lines)]))
        if has_room:
            self.lines[id(hit)] = line
        return has_room


def _without_file_links(text: str) -> str:
    """Keeps each link's words and line number."""

    def shortened(link: re.Match[str]) -> str:
        words, line = link.groups("")
        return words.removesuffix(line) + line

    return FILE_LINK.sub(shortened, text)
