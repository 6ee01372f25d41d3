from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from ninja import Query, Router, Schema

from conversations import index
from conversations.lib.errors import NotFoundError
from conversations.models import Thread
from retrieval import threads

api = Router()

MAX_IDS = 50


class ArchiveLinkRequest(Schema):
    id: list[str]
    source: str = ""
    redirect: bool = False


class ViewerLink(Schema):
    thread_id: str
    url: str


@api.get("/archive-link", response=ViewerLink, url_name="archive_link", openapi_extra={"security": []})
def archive_link(request: HttpRequest, link: Query[ArchiveLinkRequest]) -> HttpResponse | ViewerLink:
    """The viewer's address for a session. It needs no key, so it takes only whole ids and reveals nothing else."""
    with index.reading() as has_archive:
        thread = _first_named(link) if has_archive else None
    if thread is None:
        raise NotFoundError("No thread has any of those ids.")
    url = threads.url(thread)
    return redirect(url) if link.redirect else ViewerLink(thread_id=thread.uid, url=url)


def _first_named(link: ArchiveLinkRequest) -> Thread | None:
    for name in link.id[:MAX_IDS]:
        candidates = threads.named(name)
        if link.source:
            candidates = candidates.filter(source=link.source)
        if thread := candidates.first():
            return thread
    return None
