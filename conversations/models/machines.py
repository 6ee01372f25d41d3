"""What the journal says about machines. `conversations.machines.catalog` joins it with what the logs say."""

from django.db import models

from conversations.models.journal import JournalRow


class MachineName(JournalRow):
    """A name that the user has given to a machine, in place of its host's."""

    KIND = "machine-name"  # of its entry in the journal
    visible_if = "TRUE"

    writer = models.TextField()
    name = models.TextField()


class ClaimedLog(JournalRow):
    """A log that names no machine, and the machine that has found it to be its own."""

    KIND = "machine-claim"  # of its entry in the journal
    visible_if = "log_key IN (SELECT log_id FROM temp.conversations_thread)"

    log_key = models.BigIntegerField(unique=True)
    machine = models.TextField(db_index=True, help_text="As WRITER:HOST")
    is_certain = models.BooleanField(help_text="Whether the log's source was still on that machine")
