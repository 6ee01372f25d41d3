"""The routes for carrying a thread on: its handoff and its notes."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from ninja import Form, Router, Schema

from conversations import access, notes
from retrieval import handoff, options, threads
from retrieval.handoff import HandoffRequest
from retrieval.reading import margin
from retrieval.web.api import NoteOut, ThreadOut, body, parameters, posted

api, pages = Router(), Router()


class HandoffOut(Schema):
    thread: ThreadOut
    text: str


class NotesOut(Schema):
    thread: ThreadOut
    notes: list[NoteOut]


@api.get(
    "/handoff/{path:thread_id}", response=HandoffOut, openapi_extra=parameters(HandoffRequest, "thread_id", "output")
)
def packet(request: HttpRequest, thread_id: str) -> dict[str, Any]:
    """What another agent needs to carry a conversation on."""
    wanted = options.parse(HandoffRequest, {**request.GET.dict(), "thread_id": thread_id})
    with threads.opened(thread_id) as thread:
        return handoff.document(thread, wanted.max_chars)


@api.post("/notes", response=NotesOut, openapi_extra=body(margin.NoteRequest))
def write_note(request: HttpRequest) -> dict[str, Any]:
    """Add a note, a title, tags or a star. `GET /api/threads/ID?summary=notes` reads them."""
    access.require(access.WRITER)
    return margin.write(posted(request, margin.NoteRequest))


@pages.get("/handoff/{thread_id}")
def download(request: HttpRequest, thread_id: str) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        return markdown_file(f"handoff-{thread.uid}.md", handoff.packet(thread))


def markdown_file(name: str, text: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(f"{text}\n", content_type="text/markdown; charset=utf-8", headers=headers)


@pages.post("/notes/{thread_id}")
def note_form(request: HttpRequest, thread_id: str, star: Form[bool | None] = None) -> HttpResponse:
    form = request.POST
    files = [notes.attachment(file.name or "", file) for file in request.FILES.getlist("files")]
    with threads.opened(thread_id) as thread:
        if "remove" in form:
            notes.remove(thread, form.get("remove", ""))
        else:
            tags = [tag for tag in form.get("tags", "").split(",") if tag.strip()]
            title = "" if "own_title" in form else form.get("title") or None
            marks = {"title": title, "tags": tags, "untags": form.getlist("untag"), "star": star}
            notes.write(thread, form.get("text", ""), attachments=files, **marks)  # type: ignore[arg-type]
    return redirect(f"/archive/{thread.uid}")
