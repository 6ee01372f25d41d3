"""How a title, which may come from any file, finds its thread."""

from django.db import models

from conversations.models.fields import ROW_OF
from conversations.models.logs import Log
from conversations.models.threads import Thread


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
