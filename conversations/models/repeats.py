"""Prompts and replies that a thread's records hold more than once."""

from django.db import models

from conversations.models.fields import ROW_OF
from conversations.models.threads import Thread


class Repeat(models.Model):
    """A copy of an event, which is not shown. A memory may cite it all the same, if an earlier parser showed it."""

    thread = models.ForeignKey(Thread, related_name="+", **ROW_OF)
    number = models.BigIntegerField()
    at = models.DateTimeField(null=True)
    offset = models.BigIntegerField()
    key = models.BigIntegerField()  # of the event that it repeats
