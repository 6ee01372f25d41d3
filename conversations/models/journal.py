"""What every table that is projected from the journal shares. `index.projecting` fills them."""

from typing import ClassVar

from django.db import models

# Conditions in SQL under which a token that is limited to projects sees a row. `index.scoping` applies them.
IN_VISIBLE_PROJECT = "may_see(project)"
ON_VISIBLE_THREAD = "thread_uid IN (SELECT uid FROM temp.conversations_thread)"


class JournalStamp(models.Model):
    """What the journal's files looked like when they were last projected. There is at most one row."""

    value = models.BigIntegerField()


class JournalSubject(models.Model):
    """One thing that entries are about, such as a thread or a memory. Its rows are replaced together."""

    id = models.IntegerField(primary_key=True, help_text="A hash of the projector's name, the subject and its entries")


class JournalRow(models.Model):
    """The base of the models that a projector returns."""

    visible_if: ClassVar[str] = "FALSE"

    journal_subject = models.ForeignKey(
        JournalSubject, related_name="+", on_delete=models.DO_NOTHING, db_constraint=False
    )

    class Meta:
        abstract = True


class JournalPassage(JournalRow):
    """Text from the journal that a search can find. Give it a project or a thread, which decides who sees it."""

    visible_if = f"{IN_VISIBLE_PROJECT} OR {ON_VISIBLE_THREAD}"

    id = models.IntegerField(primary_key=True)
    kind = models.TextField(help_text="What sort of text it is, such as a note or a memory's title")
    key = models.TextField(default="", help_text="Which one of that sort it belongs to")
    project = models.TextField(default="")
    thread_uid = models.TextField(default="")
    text = models.TextField(help_text="What a search by words matches")
    embedded_text = models.TextField(default="", help_text="What a search by meaning matches, if anything")
    digest = models.BigIntegerField(null=True, db_index=True, help_text="Of the embedded text. It finds the vector")

    class Meta:
        indexes = [models.Index(fields=["kind", "key"], name="journal_passage_key")]
