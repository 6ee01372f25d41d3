"""The issues that the Beads collector has recorded. Each change to one is an event, and the latest counts."""

import re
from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import QuerySet

from conversations.models.threads import Event, Thread
from conversations.provider import moment

SOURCE = "beads"
CLOSED = "closed"
DELETED = "deleted"
_RECORD = re.compile(
    r"(?P<id>\S+) (?P<title>.*)\n(?P<status>.+), created (?P<created>\S+)(?:, due (?P<due>\S+))?$", re.M
)


@dataclass(frozen=True)
class Issue:
    id: str
    title: str
    status: str
    created_at: datetime
    due_at: datetime | None

    @property
    def is_open(self) -> bool:
        return self.status not in (CLOSED, DELETED)

    @property
    def due(self) -> date | None:
        return self.due_at.astimezone().date() if self.due_at else None

    @property
    def heading(self) -> str:
        """The first line of its record."""
        return f"{self.id} {self.title}"

    @property
    def standing(self) -> str:
        """The second line of its record."""
        due = f", due {self.due_at:%Y-%m-%dT%H:%MZ}" if self.due_at else ""
        return f"{self.status}, created {self.created_at:%Y-%m-%dT%H:%M:%SZ}{due}"


@dataclass(frozen=True)
class RecordedIssue:
    issue: Issue
    at: datetime
    project: str
    thread: str
    event: int


def latest(threads: QuerySet[Thread]) -> list[RecordedIssue]:
    """Returns each issue in these threads as it was last recorded."""
    events = Event.objects.filter(thread__in=threads.filter(source=SOURCE)).order_by("at", "thread__uid", "pk")
    rows = events.values_list("text", "at", "thread__project", "thread__uid", "number")
    found = {}
    for text, at, project, thread, number in rows:
        record = _RECORD.match(text)
        if record and at and (created_at := moment(record["created"])):
            issue = Issue(record["id"], record["title"], record["status"], created_at, moment(record["due"]))
            found[project, issue.id] = RecordedIssue(issue, at, project, thread, number)
    return list(found.values())
