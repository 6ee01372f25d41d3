"""The one route of the browser extension."""

from contextlib import suppress
from datetime import UTC, datetime

from django.http import HttpRequest
from ninja import Field, Router, Schema

from conversations import access
from conversations.lib import home
from conversations.lib.errors import ForbiddenError
from conversations.plugins import collectors
from conversations.provider import moment
from ingest.collectors import browser, visits

MAX_VISITS = 100  # in one request

api = Router()


class VisitIn(Schema):
    url: str
    title: str
    at: int = Field(description="milliseconds since 1970")


class VisitsIn(Schema):
    visits: list[VisitIn] = Field(max_length=MAX_VISITS)


class VisitsOut(Schema):
    received: int


@api.post("/visits", url_name="visits", response=VisitsOut)
def receive(request: HttpRequest, sent: VisitsIn) -> VisitsOut:
    """Record visits. They may be sent again, and the answer does not tell which of them the archive had."""
    if access.current().role != access.EXTENSION or not collectors.is_on("extension"):
        raise ForbiddenError("This needs the token that `threadark work watch --extension` prints.")
    found = []
    for visit in sent.visits:
        # An odd visit is left out and not refused, or it would hold up the extension's queue for good.
        with suppress(ValueError):
            at = moment(visit.at) or datetime.now(UTC)
            if clean := browser.visit(str(visit.at), at, visit.url, visit.title):
                found.append(clean)
    if found:
        with home.capture_lock(on_wait=lambda: None):
            visits.record_tabs(found)
    return VisitsOut(received=len(sent.visits))
