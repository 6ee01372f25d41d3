"""The page and the routes that take an upload."""

from typing import Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from ninja import File, Router, Schema, Status, UploadedFile

from conversations import access
from conversations.lib import jobs, submissions
from conversations.lib.errors import ArchiveError
from ingest.uploads import dumps

api = Router()
pages = Router()


class DumpOut(Schema):
    name: str
    state: Literal["waiting", "imported", "failed"]
    note: str


@api.post("/upload", url_name="upload", response={202: DumpOut})
def upload(request: HttpRequest, file: File[UploadedFile]) -> Status[dumps.Dump]:
    """Queue an export for import. `GET /api/uploads` has the outcome."""
    access.require(access.MAINTAINER, everywhere=True)
    return Status(202, dumps.receive(file.name or "", file))


@api.get("/uploads", url_name="uploads", response=list[DumpOut])
def uploads(request: HttpRequest) -> list[dumps.Dump]:
    """What is waiting in the dumps folder, and the latest outcomes."""
    access.require(access.MAINTAINER, everywhere=True)
    return dumps.listing()


@pages.get("/upload", url_name="upload")
def upload_page(request: HttpRequest) -> HttpResponse:
    return _page(request)


def _page(request: HttpRequest, refusal: str = "") -> HttpResponse:
    listing = dumps.listing()
    context = {
        "dumps": listing,
        "is_waiting": any(dump.state == "waiting" for dump in listing),
        "job": jobs.get("ingest"),
        "folder": dumps.folder(),
        "limit": dumps.MAX_UPLOAD_BYTES,
        "refusal": refusal,
    }
    template = "uploads/dumps.html" if request.headers.get("HX-Request") else "uploads/page.html"
    return render(request, template, context, status=submissions.REFUSED if refusal else None)


@pages.post("/upload", url_name="upload")
@submissions.once
def upload_form(request: HttpRequest, file: File[UploadedFile | None] = None) -> HttpResponse:
    if file is None:
        return _page(request, "Choose a file.")
    try:
        dumps.receive(file.name or "", file)
    except ArchiveError as error:
        return _page(request, str(error))
    return redirect("pages:upload")
