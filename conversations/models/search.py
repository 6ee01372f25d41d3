"""What search needs beside the full-text tables."""

from django.db import models


class Word(models.Model):
    """A word that the archive has held, for correcting typos and completing prefixes."""

    text = models.TextField(primary_key=True)


class Passage(models.Model):
    """A piece of prose that is worth a vector. Its key is its address, and its vector is found by `digest`."""

    id = models.IntegerField(primary_key=True)
    digest = models.BigIntegerField(db_index=True)
