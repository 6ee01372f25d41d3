"""Gives every thread a line around its match: for lists, exact text, dates and context."""

from dataclasses import dataclass

from conversations.masking import masked_line
from conversations.models import Event
from retrieval import threads
from retrieval.reading.text import speaker
from retrieval.search.answer import snippet_of
from retrieval.search.layouts.frame import Layout, header, hit_line
from retrieval.search.request import SearchRequest
from retrieval.search.results import Hit, ResultPage, ThreadResult
from retrieval.search.snippets import Snippet


@dataclass(frozen=True)
class Detail:
    title_width: int
    snippet_width: int
    has_extras: bool = False


# Every result starts brief, and the best ones are given more while there is room.
BRIEF = Detail(45, 80)
MEDIUM = Detail(60, 130)
FULL = Detail(80, 200, has_extras=True)
LEADING_RESULTS = 3  # These are given full detail before the others get any.


class EvenLayout(Layout):
    def __init__(self, request: SearchRequest, page: ResultPage) -> None:
        super().__init__(request, page)
        self.snippets: dict[int, Snippet] = {}

    def least(self, result: ThreadResult) -> str:
        return self._block(result, BRIEF)

    def fill(self, results: list[ThreadResult]) -> None:
        for detail, chosen in [(FULL, results[:LEADING_RESULTS]), (MEDIUM, results), (FULL, results)]:
            for result in chosen:
                self.grow(result, self._block(result, detail))

    def _block(self, result: ThreadResult, detail: Detail) -> str:
        if self.is_counting:
            return f"{result.matches or '':>5} {result.thread.uid} {threads.title(result.thread, detail.title_width)}"
        lines = [header(result, detail.title_width)]
        for position, hit in enumerate(result.hits):
            is_extra = hit.is_later or position == 1
            if position == 0 or (is_extra and detail.has_extras) or self.request.thread_id:
                lines += self._hit_lines(result, hit, detail, is_first=position == 0)
        return "\n".join(lines)

    def _hit_lines(self, result: ThreadResult, hit: Hit, detail: Detail, *, is_first: bool) -> list[str]:
        if id(hit) not in self.snippets:
            self.snippets[id(hit)] = snippet_of(self.page, result, hit)
        snippet = self.snippets[id(hit)]
        context_lines = self.request.context_lines
        width = detail.snippet_width if is_first else detail.snippet_width * 2 // 3
        if context_lines and detail.has_extras:
            text = snippet.lines(context_lines, 200 * (2 * context_lines + 1))
        else:
            text = snippet.line(width)
        lines = [(hit.event.pk, hit_line(result, hit, text))]
        for event in _neighbours(result, hit, detail):
            lines.append((event.pk, f"  e{event.number} {speaker(event)}: {masked_line(event.text, width * 2 // 3)}"))
        return [line for _, line in sorted(lines)]


def _neighbours(result: ThreadResult, hit: Hit, detail: Detail) -> list[Event]:
    if hit.context:
        return hit.context
    reply_is_second_hit = len(result.hits) > 1 and result.hits[1].event == hit.reply
    if hit.reply and detail.has_extras and not reply_is_second_hit:
        return [hit.reply]
    return []
