"""The tokens that replies used."""

from django.db import models

from conversations.models.fields import ROW_OF
from conversations.models.threads import Thread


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
    cache_write_1h_tokens = models.BigIntegerField(help_text="The part of those that was kept for an hour")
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
    cache_write_1h_tokens = models.BigIntegerField(help_text="The part of those that was kept for an hour")
