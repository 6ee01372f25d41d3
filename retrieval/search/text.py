"""A page of results as text, within its budget of characters."""

import json
import re
from collections.abc import Callable
from dataclasses import replace

from conversations import index
from retrieval.search import highlights
from retrieval.search.answer import find, snippet_of
from retrieval.search.commands import text as commands_text
from retrieval.search.layouts.by_excerpts import ExcerptLayout
from retrieval.search.layouts.even import EvenLayout
from retrieval.search.request import SearchRequest
from retrieval.search.results import ResultPage

PREVIEW_WIDTH = 160
HIT_HEAD = re.compile(r" +e\d+ .*?: | {3,}")  # or the indent of a hit's further lines


def search(request: SearchRequest, mark: Callable[[str], str] | None = None) -> str:
    """`mark` dresses each match, for a terminal. What it adds is not counted against the budget."""
    # Headers read titles and projects' names. Without a view around them all, each would open the index anew.
    with index.reading():
        return _text(request, find(request), mark)


def _text(request: SearchRequest, page: ResultPage, mark: Callable[[str], str] | None) -> str:
    if request.output == "linkable":
        return _links(page)
    if page.runs and not request.query.strip():
        return commands_text.listing(request, page)
    opening = commands_text.opening(request, page)
    if opening:
        request = replace(request, max_chars=request.budget - len(opening))
    has_excerpts = any(hit.excerpts for result in page.results for hit in result.shown)
    layout = ExcerptLayout if has_excerpts else EvenLayout
    text = layout(request, page).render()[: request.budget - 1]
    if not mark:
        return opening + text
    return opening + "\n".join(_marked(line, page, mark) for line in text.split("\n"))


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
    head = HIT_HEAD.match(line)
    if not head:
        return line
    pieces = highlights.cut(line[head.end() :], page.highlight)
    return head[0] + "".join(mark(piece) if is_match else piece for piece, is_match in pieces)
