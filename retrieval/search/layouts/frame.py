"""What every page of text has: a heading, a block for each thread, and a last line."""

from abc import ABC, abstractmethod
from textwrap import indent

from conversations.lib.command import counted
from retrieval import threads
from retrieval.reading.text import speaker
from retrieval.search import families
from retrieval.search.request import SearchRequest
from retrieval.search.results import Hit, ResultPage, ThreadResult

NESTING = "    "
CONTINUATION = "   "
SHORT_TITLE_WIDTH = 40


class Layout(ABC):
    def __init__(self, request: SearchRequest, page: ResultPage) -> None:
        self.request = request
        self.page = page
        self.budget = request.budget - 1  # A terminal is also sent a line end.
        self.is_counting = request.output == "count"
        self.blocks: dict[int, str] = {}  # by thread key
        self.entries = families.arranged(page)
        self.nested = {entry.result.thread.pk for entry in self.entries if entry.is_nested}
        self.room = 0

    @abstractmethod
    def least(self, result: ThreadResult) -> str:
        """Returns the smallest block that a thread may have."""

    @abstractmethod
    def fill(self, results: list[ThreadResult]) -> None:
        """Spends the room that is left, by calling `grow`."""

    def render(self) -> str:
        results = list(self.page.results)
        if not results:
            return "\n".join([self._nothing(), *self.page.notices])
        self.blocks = {result.thread.pk: self._placed(result, self.least(result)) for result in results}
        while len(results) > 1 and len(self._joined()) > self.budget:
            del self.blocks[results.pop().thread.pk]
        self.room = self.budget - len(self._joined())
        if self.room < 0:
            ending = "…\n[Cut: raise max_chars.]"
            return self.blocks[results[0].thread.pk][: max(0, self.budget - len(ending))] + ending
        self.fill(results)
        return self._joined()

    def grow(self, result: ThreadResult, block: str) -> bool:
        """Gives a thread a larger block, if there is room for it."""
        block = self._placed(result, block)
        growth = len(block) - len(self.blocks[result.thread.pk])
        if not 0 < growth <= self.room:
            return False
        self.blocks[result.thread.pk] = block
        self.room -= growth
        return True

    def _placed(self, result: ThreadResult, block: str) -> str:
        return indent(block, NESTING) if result.thread.pk in self.nested else block

    def _nothing(self) -> str:
        if self.page.total:
            return f"There is no page {self.request.page}: {counted(self.page.total, 'thread')} in all."
        return "0 matches." if self.is_counting else "No matches."

    def _joined(self) -> str:
        page = self.page
        count = len(self.blocks)
        first = (self.request.page - 1) * self.request.limit + 1
        last = first + count - 1
        if self.is_counting and page.matches:
            heading = f"{counted(page.matches, 'matching event')} in {counted(page.total, 'thread')}"
        elif count == page.total:
            heading = counted(page.total, "thread")
        else:
            heading = f"Threads {first}–{last} of {page.total:,}{'+' if page.is_partial else ''}"
        parts = ["\n".join([heading, *page.notices]), *self._arranged_blocks()]
        if count < len(page.results):
            parts.append(f"[{len(page.results) - count} more did not fit: raise max_chars.]")
        elif last < page.total:
            parts.append(f"[More: page={self.request.page + 1}]")
        gap = "\n" if self.is_counting else "\n\n"
        return gap.join(parts)

    def _arranged_blocks(self) -> list[str]:
        """A parent that has no block of its own is still named above its sub-agents."""
        blocks = []
        unnamed_parent = None
        for entry in self.entries:
            block = self.blocks.get(entry.result.thread.pk)
            if not entry.is_nested:
                unnamed_parent = None if block else entry.result
            elif block and unnamed_parent:
                blocks.append(short_header(unnamed_parent))
                unnamed_parent = None
            if block:
                blocks.append(block)
        return blocks


def day_of(result: ThreadResult) -> str:
    first_hit_at = result.hits[0].event.at if result.hits else None
    return threads.local(first_hit_at or result.thread.updated_at)


def header(result: ThreadResult, title_width: int) -> str:
    thread = result.thread
    facts = [
        day_of(result),
        thread.source,
        threads.project_name(thread),
        threads.machine(thread),
        "sub-agent" if thread.is_agent else "",
        threads.marks(thread),
    ]
    line = f"{thread.uid} {threads.title(thread, title_width)} ({', '.join(filter(None, facts))})"
    return f"{line}\n  {result.note}" if result.note else line


def short_header(result: ThreadResult) -> str:
    return f"{result.thread.uid} {threads.title(result.thread, SHORT_TITLE_WIDTH)} ({day_of(result)})"


def hit_line(result: ThreadResult, hit: Hit, text: str) -> str:
    day = threads.local(hit.event.at)
    head = [
        f"e{hit.event.number}",
        hit.outside or speaker(hit.event),
        day if day != day_of(result) else "",
        "(latest)" if hit.is_later else "",
    ]
    # Further lines are indented, so that none of them can pass for a thread or a hit.
    return f"  {' '.join(filter(None, head))}: {text}".replace("\n", f"\n{CONTINUATION}")
