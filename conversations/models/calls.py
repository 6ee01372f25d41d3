"""Tool calls, each paired with its result."""

from django.db import models

from conversations.models import addresses
from conversations.models.fields import ROW_OF, PackedTextField
from conversations.models.threads import Event, Thread


class Outcome(models.TextChoices):
    WORKED = "worked"
    FAILED = "failed"
    NO_RESULT = "no result"  # It is still running, or was interrupted, or its source keeps no results.


class CallQuerySet(models.QuerySet["Call"]):
    def in_thread(self, thread: Thread) -> "CallQuerySet":
        """The earliest comes first."""
        first, last = addresses.events_of(thread.pk)
        return self.filter(event__gte=first, event__lte=last).order_by("pk")

    def commands(self) -> "CallQuerySet":
        return self.filter(is_shell=True)

    def failures(self) -> "CallQuerySet":
        """A command that took several calls counts once."""
        return self.filter(outcome=Outcome.FAILED, continues=None)


class Call(models.Model):
    """What became of a tool call. Every event of the kind `tool` has one, and they share a primary key.

    Some harnesses return from a slow command while it runs, and wait for it with further calls. Each of those
    `continues` the first call, which takes its outcome and its duration from the last.
    """

    event = models.OneToOneField(Event, primary_key=True, related_name="call", **ROW_OF)
    result = models.OneToOneField(
        Event, null=True, related_name="answered_call", help_text="Null if none came, or if it had no text", **ROW_OF
    )
    continues = models.ForeignKey("self", null=True, db_index=False, related_name="continuations", **ROW_OF)
    outcome = models.TextField(choices=Outcome)
    duration_ms = models.BigIntegerField(null=True, help_text="Until its result, with any wait for the user's approval")
    is_shell = models.BooleanField(help_text="Whether it runs a shell command")
    directory = models.TextField(help_text="Where it ran, if that is known")
    command = PackedTextField(help_text="The whole shell command, not masked. Empty for any other call")

    objects = CallQuerySet.as_manager()

    class Meta:
        # Nearly every call continues none. If the index listed those, SQLite would read them all to find a few.
        indexes = [models.Index(fields=["continues"], condition=models.Q(continues__isnull=False), name="call_waits")]

    def outputs(self) -> list[Event]:
        """Its result, and the results of the calls that continue it, in order."""
        calls = Call.objects.filter(models.Q(pk=self.pk) | models.Q(continues=self.pk))
        return list(Event.objects.filter(pk__in=calls.values("result")).order_by("pk"))
