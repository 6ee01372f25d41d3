"""A page of results as text, within its budget of characters."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from conversations.lib.command import counted
from conversations.masking import masked_line
from conversations.models import Event
from retrieval import threads
from retrieval.reading.text import speaker
from retrieval.search import highlights
from retrieval.search.answer import find, snippet_of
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
PREVIEW_WIDTH = 160


def search(request: SearchRequest, mark: Callable[[str], str] | None = None) -> str:
    """`mark` dresses each match, for a terminal. What it adds is not counted against the budget."""
    page = find(request)
    if request.output == "linkable":
        return _links(page)
    text = _PageText(request, page).render()[: request.budget - 1]
    if not mark:
        return text
    return "\n".join(_marked(line, page, mark) for line in text.split("\n"))


def _links(page: ResultPage) -> str:
    links = [
        {
            "event_id": hit.event.number,
            "thread_id": result.thread.uid,
            "preview": snippet_of(page, result, hit).line(PREVIEW_WIDTH),
        }
        for result in page.results
        for hit in result.hits
    ]
    return json.dumps(links, ensure_ascii=False)


def _marked(line: str, page: ResultPage, mark: Callable[[str], str]) -> str:
    head, colon, snippet = line.partition(": ")
    is_hit = head.startswith("  ")
    pieces = highlights.cut(snippet, page.highlight if is_hit else None)
    return head + colon + "".join(mark(piece) if is_match else piece for piece, is_match in pieces)


class _PageText:
    def __init__(self, request: SearchRequest, page: ResultPage) -> None:
        self.request = request
        self.page = page
        self.budget = request.budget - 1  # A terminal is also sent a line end.
        self.is_counting = request.output == "count"
        self.snippets: dict[int, Snippet] = {}

    def render(self) -> str:
        if not self.page.results:
            return "\n".join([self._nothing(), *self.page.notices])
        blocks = [self._block(result, BRIEF) for result in self.page.results]
        while len(blocks) > 1 and len(self._joined(blocks)) > self.budget:
            blocks.pop()
        if len(self._joined(blocks)) > self.budget:
            ending = "…\n[Cut: raise max_chars.]"
            return blocks[0][: max(0, self.budget - len(ending))] + ending
        self._add_detail(blocks)
        return self._joined(blocks)

    def _nothing(self) -> str:
        if self.page.total:
            return f"There is no page {self.request.page}: {counted(self.page.total, 'thread')} in all."
        return "0 matches." if self.is_counting else "No matches."

    def _add_detail(self, blocks: list[str]) -> None:
        room = self.budget - len(self._joined(blocks))
        every = range(len(blocks))
        for detail, positions in [(FULL, every[:LEADING_RESULTS]), (MEDIUM, every), (FULL, every)]:
            for position in positions:
                fuller = self._block(self.page.results[position], detail)
                growth = len(fuller) - len(blocks[position])
                if 0 < growth <= room:
                    blocks[position] = fuller
                    room -= growth

    def _joined(self, blocks: list[str]) -> str:
        page = self.page
        first = (self.request.page - 1) * self.request.limit + 1
        last = first + len(blocks) - 1
        if self.is_counting and page.matches:
            heading = f"{counted(page.matches, 'matching event')} in {counted(page.total, 'thread')}"
        elif len(blocks) == page.total:
            heading = counted(page.total, "thread")
        else:
            heading = f"Threads {first}–{last} of {page.total:,}{'+' if page.is_partial else ''}"
        parts = ["\n".join([heading, *page.notices]), *blocks]
        if len(blocks) < len(page.results):
            parts.append(f"[{len(page.results) - len(blocks)} more did not fit: raise max_chars.]")
        elif last < page.total:
            parts.append(f"[More: page={self.request.page + 1}]")
        gap = "\n" if self.is_counting else "\n\n"
        return gap.join(parts)

    def _block(self, result: ThreadResult, detail: Detail) -> str:
        thread = result.thread
        title = threads.title(thread, detail.title_width)
        if self.is_counting:
            return f"{result.matches or '':>5} {thread.uid} {title}"
        first_hit_at = result.hits[0].event.at if result.hits else None
        day = threads.local(first_hit_at or thread.updated_at)
        facts = [
            day,
            thread.source,
            threads.project_name(thread),
            "sub-agent" if thread.is_agent else "",
            threads.marks(thread),
        ]
        lines = [f"{thread.uid} {title} ({', '.join(filter(None, facts))})"]
        if result.note:
            lines.append(f"  {result.note}")
        for position, hit in enumerate(result.hits):
            is_extra = hit.is_later or position == 1
            if position == 0 or (is_extra and detail.has_extras) or self.request.thread_id:
                lines += self._hit_lines(result, hit, detail, day, is_first=position == 0)
        return "\n".join(lines)

    def _hit_lines(self, result: ThreadResult, hit: Hit, detail: Detail, day: str, *, is_first: bool) -> list[str]:
        if id(hit) not in self.snippets:
            self.snippets[id(hit)] = snippet_of(self.page, result, hit)
        snippet = self.snippets[id(hit)]
        context_lines = self.request.context_lines
        width = detail.snippet_width if is_first else detail.snippet_width * 2 // 3
        if context_lines and detail.has_extras:
            text = snippet.lines(context_lines, 200 * (2 * context_lines + 1)).replace("\n", "\n    ")
        else:
            text = snippet.line(width)
        hit_day = threads.local(hit.event.at)
        head = [
            f"e{hit.event.number}",
            hit.outside or speaker(hit.event),
            hit_day if hit_day != day else "",
            "(latest)" if hit.is_later else "",
        ]
        lines = [(hit.event.pk, f"  {' '.join(filter(None, head))}: {text}")]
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
