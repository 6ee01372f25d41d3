"""Points at an event in a way that holds in any archive. Event numbers do not: a merge may renumber them."""

from typing import Any, NamedTuple

from django.db.models import OuterRef, Subquery

from conversations.lib import home
from conversations.lib.errors import ArchiveError
from conversations.models import Event, Repeat, Thread
from conversations.provider import moment
from conversations.provider.parser import EVENTS_PER_LINE
from conversations.truth import lines
from conversations.truth.reader import LogReader

MAX_CANDIDATES = 2000


class _CitedRecord(NamedTuple):
    part: int
    key: str | int  # or its slot, if it has no key
    digest: str  # of its content


def cite(thread: Thread, event: Event) -> dict[str, Any]:
    with LogReader(home.truth(), thread.log.name) as log:
        if not (record := _record(log, event.offset)):
            raise ArchiveError("That event's record is damaged. Run `threadark verify --repair`.")
        part_name = log.layout().parts[record.part].name
    at = event.at.isoformat() if event.at else None
    position = event.number % EVENTS_PER_LINE
    return {"part": part_name, "key": record.key, "sha256": record.digest, "position": position, "at": at}


def event_of(thread: Thread, citation: dict[str, Any]) -> Event | None:
    """Finds the event whose record has the same content, or else the same key: it may be completed or scrubbed."""
    at = moment(citation.get("at"))
    # An event that had no time when it was cited may have one since, from a better parser.
    events = thread.events.filter(at=at) if at else thread.events.all()
    places = list(events.order_by("pk").values_list("pk", "number", "offset"))
    original = Event.objects.filter(thread=thread, key=OuterRef("key")).values("pk")[:1]
    repeats = Repeat.objects.filter(thread=thread, at=at).annotate(original=Subquery(original))
    places += repeats.values_list("original", "number", "offset")
    candidates = [
        (key, offset) for key, number, offset in places if number % EVENTS_PER_LINE == citation.get("position")
    ]
    found = None
    with LogReader(home.truth(), thread.log.name) as log:
        for key, offset in candidates[:MAX_CANDIDATES]:
            record = _record(log, offset)
            if record is None:
                continue
            if record.digest == citation.get("sha256"):
                found = key
                break
            if found is None and record.key == citation.get("key"):
                found = key
    return Event.objects.filter(pk=found).first() if found else None


def _record(log: LogReader, offset: int) -> _CitedRecord | None:
    """Returns nothing if the line is damaged, or is no record."""
    log.file.seek(offset)
    line = log.file.readline()
    if not lines.is_intact(line):
        return None
    fields = lines.decode_fields(line)
    if "slot" not in fields:
        return None
    content = lines.decode_content(line)
    return _CitedRecord(
        fields["part"],
        fields.get("key") or fields["slot"],
        content.sha256,
    )
