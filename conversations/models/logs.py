"""How far ingest has got, and what it could not read."""

from django.db import models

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
    unparsed = models.JSONField(default=list, help_text="The offsets of a few records that were not understood")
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
