"""The form beside a thread, which writes notes."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from ninja import Form, Router

from retrieval import threads
from retrieval.notes import annotations
from retrieval.notes.forms import NoteForm

pages = Router()


@pages.post("/notes/{thread_id}", url_name="notes")
def note_form(request: HttpRequest, thread_id: str, star: Form[bool | None] = None) -> HttpResponse:
    form = NoteForm(request.POST)
    form.full_clean()
    attachments = [annotations.attachment(file.name or "", file) for file in request.FILES.getlist("files")]
    with threads.opened(thread_id) as thread:
        if "remove" in request.POST:
            annotations.remove(thread, request.POST.get("remove", ""))
        else:
            annotations.write(
                thread,
                form.cleaned_data["text"],
                title=form.new_title,
                tags=form.cleaned_data["tags"],
                untags=form.cleaned_data["untag"],
                star=star,
                attachments=attachments,
            )
    return redirect("pages:thread", thread_id=thread.uid)
