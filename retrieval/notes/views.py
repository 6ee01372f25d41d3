"""The routes that write notes."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from ninja import Form, Router, Schema

from conversations import access
from retrieval import threads
from retrieval.api import NoteOut, ThreadOut, body, posted
from retrieval.notes import annotations
from retrieval.notes import answer as margin

api, pages = Router(), Router()


class NotesOut(Schema):
    thread: ThreadOut
    notes: list[NoteOut]


@api.post("/notes", response=NotesOut, openapi_extra=body(margin.NoteRequest))
def write_note(request: HttpRequest) -> dict[str, Any]:
    """Add a note, a title, tags or a star. `GET /api/threads/ID?summary=notes` reads them."""
    access.require(access.WRITER)
    return margin.write(posted(request, margin.NoteRequest))


@pages.post("/notes/{thread_id}")
def note_form(request: HttpRequest, thread_id: str, star: Form[bool | None] = None) -> HttpResponse:
    form = request.POST
    files = [annotations.attachment(file.name or "", file) for file in request.FILES.getlist("files")]
    with threads.opened(thread_id) as thread:
        if "remove" in form:
            annotations.remove(thread, form.get("remove", ""))
        else:
            tags = [tag for tag in form.get("tags", "").split(",") if tag.strip()]
            title = "" if "own_title" in form else form.get("title") or None
            marks = {"title": title, "tags": tags, "untags": form.getlist("untag"), "star": star}
            annotations.write(thread, form.get("text", ""), attachments=files, **marks)  # type: ignore[arg-type]
    return redirect(f"/archive/{thread.uid}")
