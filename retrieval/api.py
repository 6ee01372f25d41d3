import json
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from ninja import Query, Router, Schema

from conversations import index
from conversations.lib import options
from conversations.lib.errors import NotFoundError, UsageError
from retrieval import threads
from retrieval.reading import answer as reading
from retrieval.reading.request import ReadRequest
from retrieval.search import answer as searching
from retrieval.search.request import SearchRequest

router = Router()
MAX_IDS = 50


class ThreadOut(Schema):
    thread_id: str
    source: str
    session_id: str
    parent_id: str | None
    title: str
    project: str | None
    branch: str | None
    model: str | None
    started_at: str | None
    updated_at: str | None
    resume: str | None
    tags: list[str]
    starred: bool
    url: str


class EventOut(Schema):
    event: int
    kind: str
    at: str | None
    text: str
    tool: str | None
    label: str | None
    standing: str | None


class HitOut(Schema):
    event: int
    kind: str
    at: str | None
    snippet: str
    standing: str | None
    reply: EventOut | None = None
    context: list[EventOut] = []


class ResultOut(ThreadOut):
    score: float
    hits: list[HitOut]
    note: str = ""


class SearchOut(Schema):
    results: list[ResultOut]
    page: int
    more: bool
    total: int
    notices: list[str]


class FileOut(Schema):
    path: str
    operations: dict[str, int]
    event: int


class AttachmentOut(Schema):
    name: str
    text: str


class NoteOut(Schema):
    id: str
    at: str
    by: str
    text: str
    attachments: list[AttachmentOut]


class ReadOut(Schema):
    thread: ThreadOut
    events: list[EventOut]
    next: dict[str, Any] | None
    files: list[FileOut] = []
    notes: list[NoteOut] = []


class LinkIn(Schema):
    id: list[str]
    source: str = ""
    redirect: bool = False


class LinkOut(Schema):
    thread_id: str
    url: str


def parameters(request: type, *leaving_out: str) -> dict[str, Any]:
    """For OpenAPI: the same parameters as the verb's and the tool's."""
    properties = options.schema(request)["properties"]
    listed = [
        {"name": name, "in": "query", "schema": schema}
        for name, schema in properties.items()
        if name not in leaving_out
    ]
    return {"parameters": listed}


def body(request: type) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": options.schema(request)}}}}


def posted(request: HttpRequest, kind: type[options.Request]) -> options.Request:
    try:
        arguments = json.loads(request.body)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise UsageError("The body must be a JSON object. Nothing was stored.")
    return options.parse(kind, arguments)


@router.get(
    "/search", response=SearchOut, exclude_unset=True, openapi_extra=parameters(SearchRequest, "output", "max_chars")
)
def search(request: HttpRequest) -> dict[str, Any]:
    """Search every conversation."""
    wanted = options.parse(SearchRequest, request.GET.dict())
    return searching.document(wanted, searching.find(wanted))


@router.get(
    "/threads/{path:thread_id}",
    response=ReadOut,
    exclude_unset=True,
    openapi_extra=parameters(ReadRequest, "thread_id", "output", "max_chars"),
)
def read(request: HttpRequest, thread_id: str) -> dict[str, Any]:
    """Read one conversation."""
    wanted = options.parse(ReadRequest, {**request.GET.dict(), "thread_id": thread_id, "output": "json"})
    with threads.opened(thread_id) as thread:
        return reading.document(thread, wanted)


@router.get("/archive-link", response=LinkOut, openapi_extra={"security": []})
def archive_link(request: HttpRequest, link: Query[LinkIn]) -> HttpResponse | LinkOut:
    """The viewer's address for a session. It needs no key, so it takes only whole ids and reveals nothing else."""
    with index.reading() as has_archive:
        for name in link.id[:MAX_IDS] if has_archive else ():
            named = threads.named(name)
            if thread := (named.filter(source=link.source) if link.source else named).first():
                url = f"{threads.viewer()}/archive/{thread.uid}"
                return redirect(url) if link.redirect else LinkOut(thread_id=thread.uid, url=url)
    raise NotFoundError("No thread has any of those ids.")
