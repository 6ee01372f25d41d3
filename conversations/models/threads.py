"""Threads, their events, and the files that those name."""

import dataclasses

from django.db import models
from django.db.models.expressions import RawSQL

from conversations.models import addresses
from conversations.models.fields import ROW_OF, PackedTextField
from conversations.models.logs import Log
from conversations.provider import items

OPENS_TURN = models.Q(opens_turn=True)
CHANGES = ("edit", "write", "delete")  # among the operations of a `Touch`


class Thread(models.Model):
    uid = models.TextField(unique=True, help_text="The thread id that users see")
    log = models.ForeignKey(Log, related_name="threads", **ROW_OF)
    source = models.TextField()
    session_id = models.TextField()
    parent_session_id = models.TextField(default="")
    is_agent = models.BooleanField(default=False)
    is_noise = models.BooleanField(default=False)
    is_named = models.BooleanField(default=False, help_text="Whether the title is more than the first prompt")
    project = models.TextField(default="")
    branch = models.TextField(default="")
    model = models.TextField(default="")
    started_at = models.DateTimeField(null=True)
    updated_at = models.DateTimeField(null=True, db_index=True)
    event_count = models.IntegerField(default=0)
    passage_count = models.IntegerField(default=0)
    resume = models.TextField(default="", help_text="The command or URL that continues it")
    branches = models.JSONField(default=list)
    segments = models.JSONField(default=list, help_text="Its runs of events with no long gap")
    model_names = models.JSONField(default=list)
    machines = models.TextField(default="", db_index=True, help_text="Each that captured it, as WRITER:HOST")
    title = models.TextField(default="", help_text="Kept long, so that a secret is masked before the title is cut")

    class Meta:
        indexes = [
            models.Index(fields=["source", "event_count", "started_at", "updated_at"], name="thread_totals"),
            # With only their first field, SQLite would prefer the one above, and read every thread of the source.
            models.Index(fields=["session_id", "source", "event_count"], name="thread_session"),
            models.Index(fields=["parent_session_id", "source", "event_count"], name="thread_parent"),
            models.Index(fields=["project"], name="thread_project"),
            models.Index(fields=["is_noise", "event_count"], name="thread_listed"),
        ]

    def __str__(self) -> str:
        return self.uid

    @property
    def events(self) -> "models.QuerySet[Event]":
        return Event.objects.filter(pk__range=addresses.events_of(self.pk))


class Event(models.Model):
    """One message, call or result. Its primary key is its address, so a thread's events lie together and in order."""

    ECHO = "archive"  # the label of a call to this archive, of its answer, and of what its hooks injected

    class Standing(models.TextChoices):
        CURRENT = ""
        EARLIER = "earlier revision"
        ABANDONED = "abandoned"

    class Marker(models.TextChoices):
        TODO = "to-do"
        PROMISE = "promise"
        COMMIT = "commit"

    id = models.IntegerField(primary_key=True)
    thread = models.ForeignKey(Thread, related_name="+", db_index=False, **ROW_OF)
    number = models.BigIntegerField()
    kind = models.TextField()
    label = models.TextField()
    at = models.DateTimeField(null=True)
    tool = models.TextField()
    model = models.TextField()
    failed = models.BooleanField()
    opens_turn = models.BooleanField()
    inherited = models.BooleanField()
    standing = models.TextField(choices=Standing)
    marker = models.TextField(null=True, choices=Marker, help_text="Why it is worth finding without reading the thread")
    key = models.BigIntegerField(null=True, help_text="Shared by every replay of this event")
    offset = models.BigIntegerField(help_text="Of its record, in the truth log")
    text = PackedTextField()

    class Meta:
        indexes = [
            models.Index(fields=["thread", "number"], name="event_number"),
            models.Index(fields=["thread", "key"], name="event_key"),
            models.Index(fields=["thread"], condition=OPENS_TURN, name="event_turns"),
            models.Index(fields=["thread"], condition=models.Q(label="archive"), name="event_echoes"),
            models.Index(fields=["marker", "thread"], condition=models.Q(marker__isnull=False), name="event_markers"),
            models.Index(fields=["thread", "at", "inherited"], condition=OPENS_TURN, name="event_turn_times"),
        ]


# Projection has a rule of its own for each of these.
_CORE_EVENT_FIELDS = {"id", "kind", "text", "at", "label", "tool", "model", "failed", "inherited"}
# Any other field that both a provider's event and `Event` have is copied as it is, and is kept when the event is
# salvaged. It must hold a string, a number or a boolean, and have a default.
ADDED_EVENT_FIELDS: tuple[str, ...] = tuple(
    field.name
    for field in dataclasses.fields(items.Event)
    if field.name not in _CORE_EVENT_FIELDS and hasattr(Event, field.name)
)


class Touch(models.Model):
    """A path that a tool call named."""

    event = models.ForeignKey(Event, related_name="touches", **ROW_OF)
    name = models.TextField(db_index=True, help_text="The path's last component")
    path = models.TextField()
    operation = models.TextField()

    class Meta:
        verbose_name_plural = "touches"


def touches_of(threads: list[int]) -> RawSQL:
    """Returns a subquery for the keys of some threads' touches. A join through `Event` would read every touch."""
    bits = addresses.POSITION_BITS
    query = f"""
        SELECT touch.id FROM json_each(%s) CROSS JOIN conversations_touch AS touch
        ON event_id BETWEEN value << {bits} AND (value + 1 << {bits}) - 1"""
    return RawSQL(query, [str(threads)])
