"""The routes that give a thread's handoff."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from ninja import Router, Schema

from conversations.lib import options
from retrieval import threads
from retrieval.api import ThreadOut, parameters
from retrieval.handoff import answer as handoff
from retrieval.handoff.answer import HandoffRequest

api, pages = Router(), Router()


class HandoffOut(Schema):
    thread: ThreadOut
    text: str


@api.get(
    "/handoff/{path:thread_id}", response=HandoffOut, openapi_extra=parameters(HandoffRequest, "thread_id", "output")
)
def packet(request: HttpRequest, thread_id: str) -> dict[str, Any]:
    """What another agent needs to carry a conversation on."""
    wanted = options.parse(HandoffRequest, {**request.GET.dict(), "thread_id": thread_id})
    with threads.opened(thread_id) as thread:
        return handoff.document(thread, wanted.max_chars)


@pages.get("/handoff/{thread_id}")
def download(request: HttpRequest, thread_id: str) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        return markdown_file(f"handoff-{thread.uid}.md", handoff.packet(thread))


def markdown_file(name: str, text: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(f"{text}\n", content_type="text/markdown; charset=utf-8", headers=headers)
