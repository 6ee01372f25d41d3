"""Points at an event in a way that holds in any archive. Event numbers do not: a merge may renumber them."""

import hashlib
from typing import Any

from conversations.lib import home
from conversations.lib.errors import ArchiveError
from conversations.models import Event, Thread
from conversations.provider import moment
from conversations.provider.parser import EVENTS_PER_LINE
from conversations.truth import lines
from conversations.truth.reader import LogReader

MAX_CANDIDATES = 2000


def cite(thread: Thread, event: Event) -> dict[str, Any]:
    with LogReader(home.truth(), thread.log.name) as log:
        if not (record := _record(log, event.offset)):
            raise ArchiveError("That event's record is damaged. Run `threadark verify --repair`.")
        part, key, digest = record
        name = log.layout().parts[part].name
    at = event.at.isoformat() if event.at else None
    return {"part": name, "key": key, "sha256": digest, "position": event.number % EVENTS_PER_LINE, "at": at}


def event_of(thread: Thread, citation: dict[str, Any]) -> Event | None:
    """The event whose record has the same content, or else the same key: it may have been completed or scrubbed."""
    places = thread.events.filter(at=moment(citation.get("at"))).order_by("pk").values_list("pk", "number", "offset")
    candidates = [
        (key, offset) for key, number, offset in places if number % EVENTS_PER_LINE == citation.get("position")
    ]
    found = None
    with LogReader(home.truth(), thread.log.name) as log:
        for key, offset in candidates[:MAX_CANDIDATES]:
            _, own_key, digest = _record(log, offset) or (0, None, "")
            if digest == citation.get("sha256"):
                found = key
                break
            found = key if found is None and own_key == citation.get("key") else found
    return Event.objects.filter(pk=found).first() if found else None


def _record(log: LogReader, offset: int) -> tuple[int, str | int, str] | None:
    """Its part, its key or slot, and the hash of its content."""
    log.file.seek(offset)
    if not lines.is_intact(line := log.file.readline()) or "slot" not in (fields := lines.decode_fields(line)):
        return None
    content = lines.decode_content(line)
    return (
        fields["part"],
        fields.get("key") or fields["slot"],
        content.blob or hashlib.sha256(content.inline).hexdigest(),
    )
