"""The form beside a thread, which writes notes."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from ninja import Form, Router

from conversations.lib import submissions
from conversations.lib.errors import ArchiveError
from conversations.models import Thread
from retrieval import threads
from retrieval.notes import annotations
from retrieval.notes.forms import NoteForm

pages = Router()


@pages.post("/notes/{thread_id}", url_name="notes")
@submissions.once
def note_form(request: HttpRequest, thread_id: str, star: Form[bool | None] = None) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        if "remove" in request.POST:
            annotations.remove(thread, request.POST.get("remove", ""))
            return redirect("pages:thread", thread_id=thread.uid)
        form = NoteForm(request.POST)
        form.full_clean()
        try:
            _write(request, thread, form, star)
        except ArchiveError as error:
            submissions.complain(form, error)
            context = {"thread": thread, "title": threads.title(thread), "note_form": form}
            return render(request, "notes/refused.html", context, status=submissions.REFUSED)
    return redirect("pages:thread", thread_id=thread.uid)


def _write(request: HttpRequest, thread: Thread, form: NoteForm, star: bool | None) -> None:
    annotations.write(
        thread,
        form.cleaned_data["text"],
        title=form.new_title,
        tags=form.cleaned_data["tags"],
        untags=form.cleaned_data["untag"],
        star=star,
        attachments=[annotations.attachment(file.name or "", file) for file in request.FILES.getlist("files")],
    )
