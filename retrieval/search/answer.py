"""A page of results as JSON, or as text within its budget."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from conversations import index
from conversations.lib.command import counted
from conversations.masking import masked_line
from retrieval import threads
from retrieval.reading.answer import event_json, speaker
from retrieval.search import engine, highlights
from retrieval.search.request import SearchRequest
from retrieval.search.results import Hit, ResultPage, ThreadResult
from retrieval.search.snippets import Snippet

JSON_SNIPPET_WIDTH = 240


@dataclass(frozen=True)
class Detail:
    title_width: int
    snippet_width: int
    has_extras: bool = False


# Every result starts at the first of these, and the best ones are given more while there is room.
DETAILS = [Detail(45, 80), Detail(60, 130), Detail(80, 200, has_extras=True)]
LEADERS = 3


def find(request: SearchRequest) -> ResultPage:
    with index.reading() as has_archive:
        return engine.search(request) if has_archive else ResultPage(notices=[threads.EMPTY_ARCHIVE])


def search(request: SearchRequest, mark: Callable[[str], str] | None = None) -> str:
    """`mark` dresses each match, for a terminal. What it adds is not counted against the budget."""
    page = find(request)
    if request.output == "json":
        return json.dumps(document(request, page), ensure_ascii=False)
    if request.output == "linkable":
        links = [
            {
                "event_id": hit.event.number,
                "thread_id": result.thread.uid,
                "preview": snippet_of(page, result, hit).line(160),
            }
            for result in page.results
            for hit in result.hits
        ]
        return json.dumps(links, ensure_ascii=False)
    text = _Text(request, page).render()[: request.budget - 1]
    if not mark:
        return text

    def marked(line: str) -> str:
        head, colon, snippet = line.partition(": ")
        pieces = highlights.cut(snippet, page.highlight if head.startswith("  ") else None)
        return head + colon + "".join(mark(piece) if is_match else piece for piece, is_match in pieces)

    return "\n".join(map(marked, text.split("\n")))


def document(request: SearchRequest, page: ResultPage) -> dict[str, Any]:
    def hit_json(result: ThreadResult, hit: Hit) -> dict[str, Any]:
        snippet, event = snippet_of(page, result, hit), hit.event
        lines = request.context_lines
        fields = {
            "event": event.number,
            "kind": hit.outside or event.kind,
            "at": threads.iso(event.at or result.thread.updated_at),
            "snippet": snippet.lines(lines, 400 * lines) if lines else snippet.line(JSON_SNIPPET_WIDTH),
            "standing": event.standing or None,
        }
        if hit.reply:
            fields["reply"] = event_json(hit.reply, masked_line(hit.reply.text, JSON_SNIPPET_WIDTH))
        if hit.context:
            fields["context"] = [event_json(near, masked_line(near.text, JSON_SNIPPET_WIDTH)) for near in hit.context]
        return fields

    results = [
        threads.as_json(result.thread)
        | {"score": result.score, "hits": [hit_json(result, hit) for hit in result.hits]}
        | ({"note": result.note} if result.note else {})
        for result in page.results
    ]
    more = page.total > request.page * request.limit
    return {"results": results, "page": request.page, "more": more, "total": page.total, "notices": page.notices}


def snippet_of(page: ResultPage, result: ThreadResult, hit: Hit) -> Snippet:
    if hit.is_title:
        return Snippet(hit.note or result.thread.title, "title", 0, page.highlight)
    return Snippet(hit.event.text, hit.event.kind, hit.piece, page.highlight)


class _Text:
    def __init__(self, request: SearchRequest, page: ResultPage) -> None:
        self.request, self.page = request, page
        self.first = (request.page - 1) * request.limit + 1
        self.snippets: dict[int, Snippet] = {}

    def render(self) -> str:
        page, budget = self.page, self.request.budget - 1
        if not page.results:
            past_end = f"There is no page {self.request.page}: {counted(page.total, 'thread')} in all."
            nothing = "0 matches." if self.request.output == "count" else "No matches."
            return "\n".join([past_end if page.total else nothing, *page.notices])
        blocks = [self._block(result, DETAILS[0]) for result in page.results]
        while len(blocks) > 1 and len(self._joined(blocks)) > budget:
            blocks.pop()
        if len(self._joined(blocks)) > budget:
            ending = "…\n[Cut: raise max_chars.]"
            return blocks[0][: max(0, budget - len(ending))] + ending
        upgrades = [(at, DETAILS[2]) for at in range(LEADERS)]
        upgrades += [(at, detail) for detail in DETAILS[1:] for at in range(len(blocks))]
        room = budget - len(self._joined(blocks))
        for at, detail in upgrades:
            if at < len(blocks):
                fuller = self._block(page.results[at], detail)
                if 0 < (growth := len(fuller) - len(blocks[at])) <= room:
                    blocks[at], room = fuller, room - growth
        return self._joined(blocks)

    def _joined(self, blocks: list[str]) -> str:
        page, last = self.page, self.first + len(blocks) - 1
        heading = (
            counted(page.total, "thread")
            if len(blocks) == page.total
            else f"Threads {self.first}–{last} of {page.total:,}{'+' * page.is_partial}"
        )
        if self.request.output == "count" and page.matches:
            heading = f"{counted(page.matches, 'matching event')} in {counted(page.total, 'thread')}"
        footer = []
        if len(blocks) < len(page.results):
            footer.append(f"[{len(page.results) - len(blocks)} more did not fit: raise max_chars.]")
        elif last < page.total:
            footer.append(f"[More: page={self.request.page + 1}]")
        gap = "\n" if self.request.output == "count" else "\n\n"
        return gap.join(["\n".join([heading, *page.notices]), *blocks, *footer])

    def _block(self, result: ThreadResult, detail: Detail) -> str:
        thread, request = result.thread, self.request
        title = threads.title(thread, detail.title_width)
        if request.output == "count":
            return f"{result.matches or '':>5} {thread.uid} {title}"
        day = threads.local(result.hits[0].event.at if result.hits else None) or threads.local(thread.updated_at)
        facts = [day, thread.source, threads.project_name(thread), "sub-agent" * thread.is_agent, threads.marks(thread)]
        lines = [f"{thread.uid} {title} ({', '.join(filter(None, facts))})"]
        lines += [f"  {result.note}"] if result.note else []
        for position, hit in enumerate(result.hits):
            if position == 0 or (detail.has_extras and (hit.is_later or position == 1)) or request.thread_id:
                lines += self._hit(result, hit, detail, day, is_first=position == 0)
        return "\n".join(lines)

    def _hit(self, result: ThreadResult, hit: Hit, detail: Detail, day: str, *, is_first: bool) -> list[str]:
        if id(hit) not in self.snippets:
            self.snippets[id(hit)] = snippet_of(self.page, result, hit)
        snippet, event, count = self.snippets[id(hit)], hit.event, self.request.context_lines
        width = detail.snippet_width if is_first else detail.snippet_width * 2 // 3
        if count and detail.has_extras:
            text = snippet.lines(count, 200 * (2 * count + 1)).replace("\n", "\n    ")
        else:
            text = snippet.line(width)
        own_day = threads.local(event.at)
        head = [
            f"e{event.number}",
            hit.outside or speaker(event),
            own_day * (own_day != day),
            "(latest)" * hit.is_later,
        ]
        lines = [(event.pk, f"  {' '.join(filter(None, head))}: {text}")]
        others = hit.context or ([hit.reply] if hit.reply and detail.has_extras else [])
        if hit.reply and any(other.event == hit.reply for other in result.hits[1:2]) and not hit.context:
            others = []
        lines += [
            (near.pk, f"  e{near.number} {speaker(near)}: {masked_line(near.text, width * 2 // 3)}") for near in others
        ]
        return [line for _, line in sorted(lines)]
