"""The index: a projection of the truth log. It has no migrations, because a new schema is projected afresh.

Relations have no constraints in the database: projection writes rows in batches, in whatever order suits it.
Primary keys are `IntegerField`s, 64 bits all the same: only that type makes SQLite keep a table in its key's order.
"""

from typing import Any

from django.db import models

from conversations.models import addresses
from conversations.models.fields import PackedTextField

ROW_OF: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False}
OPENS_TURN = models.Q(opens_turn=True)
CHANGES = ("edit", "write", "delete")  # among the operations of a `Touch`
HAS_FAULTS = models.Q(damaged__gt=0) | models.Q(unindexed__gt=0)


class Log(models.Model):
    """How far one file of the truth log has been projected, and what is needed to carry on from there."""

    id = models.IntegerField(primary_key=True, help_text="A hash of the name")
    name = models.TextField(unique=True)
    source = models.TextField()
    size = models.BigIntegerField(default=0)
    parser_version = models.IntegerField(default=0)
    revisions = models.IntegerField(default=1)
    damaged = models.IntegerField(default=0, help_text="Lines whose checksum is wrong")
    unindexed = models.IntegerField(default=0, help_text="Records that could not be parsed")
    first_unindexed = models.TextField(default="")
    unknown = models.JSONField(default=dict, help_text="How many records of each unknown type")
    puzzles = models.JSONField(default=list, help_text="The offsets of a few records that were not understood")
    is_degraded = models.BooleanField(default=False, help_text="Whether much of its conversation was not understood")
    modified = models.DateTimeField(null=True, help_text="When its source last changed")
    layout = models.JSONField(null=True)
    cursors = models.JSONField(default=dict, help_text="Where capture stopped in each source file")
    checkpoint = models.JSONField(null=True, help_text="Null if the next projection must start from the beginning")

    class Meta:
        # Rows are wide, and every pass and every `status` would otherwise read them all.
        indexes = [
            models.Index(fields=["name", "size", "parser_version"], name="log_progress"),
            models.Index(fields=["name"], condition=HAS_FAULTS, name="log_faults"),
            models.Index(fields=["source"], condition=models.Q(is_degraded=True), name="log_degraded"),
            models.Index(fields=["source", "unknown"], name="log_unknown"),
        ]

    def __str__(self) -> str:
        return self.name


class Stamp(models.Model):
    """What a bundle of source files, or a session in a database, looked like when it was last captured."""

    key = models.IntegerField(primary_key=True)
    value = models.BigIntegerField()


class Problem(models.Model):
    """Something that the last ingest could not read."""

    source = models.TextField()
    path = models.TextField()
    what = models.TextField()
    remedy = models.TextField()
    degrades = models.TextField(default="", help_text="A source whose search results may be incomplete because of it")


class Thread(models.Model):
    uid = models.TextField(unique=True, help_text="The thread id that users see")
    log = models.ForeignKey(Log, related_name="threads", **ROW_OF)
    source = models.TextField()
    session_id = models.TextField(db_index=True)
    parent_session_id = models.TextField(default="", db_index=True)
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
    sittings = models.JSONField(default=list, help_text="Its runs of events with no long gap")
    model_names = models.JSONField(default=list)
    title = models.TextField(default="", help_text="Kept long, so that a secret is masked before the title is cut")

    class Meta:
        indexes = [
            models.Index(fields=["source", "event_count", "started_at", "updated_at"], name="thread_totals"),
            models.Index(fields=["project"], name="thread_project"),
            models.Index(fields=["is_noise", "event_count"], name="thread_listed"),
        ]

    def __str__(self) -> str:
        return self.uid

    @property
    def events(self) -> "models.QuerySet[Event]":
        return Event.objects.filter(pk__range=addresses.events_of(self.pk))


class Event(models.Model):
    """Its primary key is its address, so a thread's events lie together and in order."""

    ECHO = "archive"  # the label of a call to this archive, and of its answer

    class Standing(models.TextChoices):
        CURRENT = ""
        EARLIER = "earlier revision"
        ABANDONED = "abandoned"

    class Cue(models.TextChoices):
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
    cue = models.TextField(null=True, choices=Cue, help_text="Why it is worth finding without reading the thread")
    key = models.BigIntegerField(null=True, help_text="Shared by every replay of this event")
    offset = models.BigIntegerField(help_text="Of its record, in the truth log")
    text = PackedTextField()

    class Meta:
        indexes = [
            models.Index(fields=["thread", "number"], name="event_number"),
            models.Index(fields=["thread", "key"], name="event_key"),
            models.Index(fields=["thread"], condition=OPENS_TURN, name="event_turns"),
            models.Index(fields=["cue", "thread"], condition=models.Q(cue__isnull=False), name="event_cues"),
            models.Index(fields=["thread", "at", "inherited"], condition=OPENS_TURN, name="event_turn_times"),
        ]


class Usage(models.Model):
    """One reply's tokens, as one thread reports them. Of the rows with one key, exactly one is counted."""

    thread = models.ForeignKey(Thread, related_name="usage", **ROW_OF)
    key = models.BigIntegerField()
    at = models.DateTimeField(null=True)
    model = models.TextField()
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    cache_read_tokens = models.BigIntegerField()
    cache_write_tokens = models.BigIntegerField()
    inherited = models.BooleanField()
    counted = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "thread"], name="usage_once_in_thread")]


class Spend(models.Model):
    """The sum of a thread's counted replies that must have one price. Stats read these, which are far fewer."""

    thread = models.ForeignKey(Thread, related_name="+", db_index=False, **ROW_OF)
    model = models.TextField()
    at = models.DateTimeField(null=True, help_text="The start of a quarter of an hour")
    prompt = models.BigIntegerField(help_text="No prompt was smaller, and none reached the next step in price")
    replies = models.IntegerField()
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    cache_read_tokens = models.BigIntegerField()
    cache_write_tokens = models.BigIntegerField()


class Touch(models.Model):
    """A path that a tool call named."""

    event = models.ForeignKey(Event, related_name="touches", **ROW_OF)
    name = models.TextField(db_index=True, help_text="The path's last component")
    path = models.TextField()
    operation = models.TextField()

    class Meta:
        verbose_name_plural = "touches"


class Anchor(models.Model):
    """A key by which a title finds its thread."""

    thread = models.ForeignKey(Thread, related_name="+", **ROW_OF)
    # Not indexed: there is one for nearly every line, and inserting them at random is dearer than an occasional scan.
    key = models.BigIntegerField()


class Title(models.Model):
    """A title on offer, from `log`, to whichever threads have the anchor `key`."""

    log = models.ForeignKey(Log, related_name="+", **ROW_OF)
    key = models.BigIntegerField()
    rank = models.IntegerField()
    position = models.IntegerField()
    is_own = models.BooleanField(help_text="Whether it is for a thread of the same log")
    is_pending = models.BooleanField(db_index=True, help_text="Whether its threads have yet to be looked for")
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "log", "rank"], name="title_once_in_log")]


class Word(models.Model):
    """A word that the archive has held, for correcting typos and completing prefixes."""

    text = models.TextField(primary_key=True)


class Passage(models.Model):
    """A piece of prose that is worth a vector. Its key is its address, and its vector is found by `digest`."""

    id = models.IntegerField(primary_key=True)
    digest = models.BigIntegerField(db_index=True)
