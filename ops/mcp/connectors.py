"""Search and read in the shapes that ChatGPT's connectors expect of tools named `search` and `fetch`."""

import json
from dataclasses import dataclass
from typing import Any

from conversations.lib import options
from conversations.lib.answers import Answer, as_json
from conversations.lib.operations import Operation, operation
from conversations.lib.options import REQUIRED, option
from retrieval import threads
from retrieval.reading.operations import read
from retrieval.reading.request import ReadRequest
from retrieval.search.answer import FoundThread
from retrieval.search.operations import search
from retrieval.search.request import SearchRequest

FETCHED_CHARACTERS = 50_000
CONTEXT_TURNS = 10


@dataclass(frozen=True)
class ConnectorSearch:
    query: str = option("", str, "words or a question")


@dataclass(frozen=True)
class ConnectorFetch:
    id: str = option(REQUIRED, str, "the id of a result")


class ConnectorAnswer(Answer):
    def as_text(self) -> str:
        """A connector reads JSON from a tool's text."""
        return json.dumps(as_json(self), ensure_ascii=False)


@dataclass(frozen=True)
class ConnectorResult:
    id: str
    url: str
    title: str
    text: str


@dataclass(frozen=True)
class ConnectorResults(ConnectorAnswer):
    results: list[ConnectorResult]


@dataclass(frozen=True)
class ConnectorDocument(ConnectorAnswer):
    id: str
    title: str
    text: str
    url: str
    metadata: dict[str, str | None]


@operation(tool="search")
def connector_search(request: ConnectorSearch) -> ConnectorResults:
    """Search the user's past conversations with AI agents. Give a result's id to fetch."""
    found = search(SearchRequest(query=request.query))
    return ConnectorResults([_result(thread) for thread in found.results])


def _result(thread: FoundThread) -> ConnectorResult:
    """An id names the hit as well as the thread, since a long thread is fetched only in part."""
    if not thread.hits:
        return ConnectorResult(thread.thread_id, thread.url, thread.title, text="")
    hit = thread.hits[0]
    anchor = f"#e{hit.event}"
    return ConnectorResult(thread.thread_id + anchor, thread.url + anchor, thread.title, hit.snippet)


@operation(tool="fetch")
def connector_fetch(request: ConnectorFetch) -> ConnectorDocument:
    """Read a conversation that search found."""
    thread_id, _, event = request.id.partition("#")
    arguments = {
        "thread_id": thread_id,
        "around_event": event,
        "context_turns": CONTEXT_TURNS,
        "max_chars": FETCHED_CHARACTERS,
    }
    wanted = options.parse(ReadRequest, arguments)
    with threads.opened(thread_id) as thread:
        facts = threads.facts(thread)
        text = read.render(wanted)
    metadata = {name: getattr(facts, name) for name in ("source", "project", "branch", "started_at", "updated_at")}
    return ConnectorDocument(request.id, facts.title, text, facts.url, metadata)


CONNECTOR_TOOLS: dict[str, Operation[Any, Any]] = {tool.tool: tool for tool in (connector_search, connector_fetch)}
