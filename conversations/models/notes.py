"""What the user has written about threads. `retrieval.notes.projector` makes these rows from the journal.

They name a thread by its id, and not by a relation: the thread may be absent, or be projected again under another key.
"""

from dataclasses import dataclass
from functools import cached_property

from django.db import models

from conversations.models.journal import ON_VISIBLE_THREAD, JournalRow


@dataclass(frozen=True)
class Attachment:
    name: str
    text: str


class Note(JournalRow):
    """A text, some attached files, or both. A note that was withdrawn has no row."""

    visible_if = ON_VISIBLE_THREAD

    id = models.TextField(primary_key=True, help_text="Of its journal entry")
    thread_uid = models.TextField(db_index=True)
    number = models.IntegerField(help_text="Its place among the thread's notes")
    at = models.TextField(help_text="When it was written, as the journal has it")
    by = models.TextField(help_text="The owner, or the name of a token")
    text = models.TextField()
    files = models.JSONField(default=list, help_text="The name and the text of each attached file")

    @property
    def short_id(self) -> str:
        return self.id[:8]

    @property
    def attachments(self) -> list[Attachment]:
        return [Attachment(**file) for file in self.files]


class Annotations(JournalRow):
    """The title, tags and star that the user gave a thread. Every thread with a note has a row too."""

    visible_if = ON_VISIBLE_THREAD

    thread_uid = models.TextField(unique=True)
    title = models.TextField(default="", help_text="Shown in place of the thread's own")
    tags = models.JSONField(default=list)
    is_starred = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "annotations"

    @cached_property
    def notes(self) -> list[Note]:
        """The oldest comes first."""
        if self.pk is None:
            return []
        return list(Note.objects.filter(thread_uid=self.thread_uid).order_by("number"))
