"""A thread as a file to save."""

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from ninja import Router

from retrieval import threads
from retrieval.export import formats

pages = Router()


@pages.get("/export/{thread_id}", url_name="export")
def download(request: HttpRequest, thread_id: str, format: str = "", revision: int | None = None) -> HttpResponse:
    formats.check(format, revision)
    with threads.opened(thread_id) as thread:
        is_original = format == formats.ORIGINAL
        file = formats.original(thread, revision) if is_original else formats.rendered(thread, format)
    headers = {"Content-Disposition": content_disposition_header(True, file.name)}
    return HttpResponse(file.content, content_type=file.media_type, headers=headers)
