"""What the journal holds about work. `retrieval.work.projector` makes these rows, one for each entry.

Workstreams have no table: they are worked out from these rows and the threads' segments when they are asked for.
"""

from django.db import models

from conversations.models.journal import IN_VISIBLE_PROJECT, JournalRow


class WorkRow(JournalRow):
    visible_if = IN_VISIBLE_PROJECT

    entry_id = models.TextField(help_text="Of its entry in the journal")
    position = models.TextField(help_text="Where its entry stands in the journal, as text that sorts")
    written_at = models.DateTimeField(help_text="By the clock of the machine that wrote it")
    project = models.TextField(db_index=True)

    class Meta:
        abstract = True
        ordering = ["position"]


class WrittenActivity(WorkRow):
    """A checkpoint, or an activity from an imported workstream."""

    kind = models.TextField(help_text="Checkpoint; or, if it was imported, also conversation, commit and so on")
    start = models.DateTimeField()
    end = models.DateTimeField()
    text = models.TextField()
    branch = models.TextField()
    thread_uid = models.TextField(help_text="The thread that held it, which this archive may lack")
    files = models.JSONField(help_text="Those that it changed")
    urls = models.JSONField()

    class Meta(WorkRow.Meta):
        verbose_name_plural = "written activities"


class StreamCorrection(WorkRow):
    """The user's word on a workstream: which episodes are in it, and perhaps its title or that it is archived."""

    stream = models.TextField(help_text="The workstream's id")
    episodes = models.JSONField(help_text="A time within each")
    title = models.TextField(null=True, help_text="Null leaves it as it was")
    is_archived = models.BooleanField(null=True, help_text="Null leaves it as it was")
    horizon = models.DateTimeField(help_text="The latest time that its writer had seen in the journal")


class ImportedCommitment(WorkRow):
    """A commitment from an imported workstream. The others are read from prompts, to-do lists and checkpoints."""

    commitment = models.TextField(help_text="The commitment's id")
    origin = models.TextField(help_text="Prompt, to-do or checkpoint")
    said_at = models.DateTimeField()
    text = models.TextField()
    due = models.DateField(null=True)
    thread_uid = models.TextField()
    state = models.TextField(help_text="As it was when it was exported")


class CommitmentChange(WorkRow):
    """The user's word that a commitment is done, dropped or open again."""

    commitment = models.TextField(help_text="The commitment's id")
    state = models.TextField()
    last_commit_at = models.DateTimeField(null=True, help_text="Of the latest commit that the user could have seen")
