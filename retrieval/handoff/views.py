"""A thread's handoff, as a file to save."""

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from ninja import Router

from retrieval import threads
from retrieval.handoff import answer as handoff

pages = Router()


@pages.get("/handoff/{thread_id}", url_name="handoff")
def download(request: HttpRequest, thread_id: str) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        return markdown_file(f"handoff-{thread.uid}.md", handoff.packet(thread))


def markdown_file(name: str, text: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(f"{text}\n", content_type="text/markdown; charset=utf-8", headers=headers)
