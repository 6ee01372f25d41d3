"""Search and read in the shapes that ChatGPT's connectors expect of tools named `search` and `fetch`."""

from dataclasses import MISSING, dataclass, replace
from typing import Any

from conversations.lib import options
from conversations.lib.options import option
from retrieval import threads
from retrieval.reading.answer import read
from retrieval.reading.request import ReadRequest
from retrieval.search import answer
from retrieval.search.request import SearchRequest

FETCHED_CHARACTERS = 50_000
CONTEXT_TURNS = 10


@dataclass(frozen=True)
class ConnectorSearch:
    query: str = option("", str, "words or a question")


@dataclass(frozen=True)
class ConnectorFetch:
    id: str = option(MISSING, str, "the id of a result")


def search(request: ConnectorSearch) -> dict[str, Any]:
    """An id names the hit as well as the thread, since a long thread is fetched only in part."""
    wanted, results = SearchRequest(query=request.query), []
    for result in answer.document(wanted, answer.find(wanted))["results"]:
        anchor, text = next(((f"#e{hit['event']}", hit["snippet"]) for hit in result["hits"]), ("", ""))
        place = {"id": result["thread_id"] + anchor, "url": result["url"] + anchor}
        results.append(place | {"title": result["title"], "text": text})
    return {"results": results}


def fetch(request: ConnectorFetch) -> dict[str, Any]:
    name, _, event = request.id.partition("#")
    wanted = options.parse(ReadRequest, {"thread_id": name, "around_event": event})
    with threads.opened(name) as thread:
        facts = threads.as_json(thread)
        text = read(replace(wanted, context_turns=CONTEXT_TURNS, max_chars=FETCHED_CHARACTERS))
    metadata = {name: facts[name] for name in ("source", "project", "branch", "started_at", "updated_at")}
    return {"id": request.id, "title": facts["title"], "text": text, "url": facts["url"], "metadata": metadata}
