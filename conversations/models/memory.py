"""Project memory, as the journal's entries leave it. `retrieval.memory.projector` makes the rows."""

from django.db import models

from conversations.models.fields import ROW_OF
from conversations.models.journal import IN_VISIBLE_PROJECT, JournalRow

KINDS = ("decision", "incident", "rule", "entity", "observation")
RELATIONS = ("relates_to", "depends_on", "caused_by", "resolves", "contradicts", "about", "supersedes")
ACTIVE = "active"

VISIBLE_MEMORIES = "(SELECT id FROM temp.conversations_memory)"
POSITION_HELP = "Sorts as its entry does in the journal"


class Memory(JournalRow):
    """Something that was settled in a project, as its latest version has it."""

    visible_if = IN_VISIBLE_PROJECT

    id = models.TextField(primary_key=True)
    version = models.BigIntegerField()
    kind = models.TextField()
    title = models.TextField()
    body = models.TextField()
    project = models.TextField()
    branch = models.TextField(help_text="Empty if it holds for the whole project")
    state = models.TextField(help_text="Never `expired`, which depends on when one asks")
    author = models.TextField(help_text="Of the latest version")
    created_at = models.TextField()
    updated_at = models.TextField()
    thread_uid = models.TextField(help_text="The thread that it cites")
    citation = models.JSONField(help_text="Finds the event that it cites, in any archive")
    files = models.JSONField(help_text="The path of each file that it cites, and its SHA-256 at the time")
    entry = models.JSONField(help_text="The latest version's whole entry, from which the next is made")
    position = models.TextField(db_index=True, help_text=POSITION_HELP)

    class Meta:
        ordering = ["-position", "id"]
        verbose_name_plural = "memories"

    def __str__(self) -> str:
        return self.id


class MemoryVersion(JournalRow):
    visible_if = f"memory_id IN {VISIBLE_MEMORIES}"

    memory = models.ForeignKey(Memory, related_name="versions", **ROW_OF)
    number = models.BigIntegerField(help_text="Two machines may each have made one with the same number")
    at = models.TextField()
    author = models.TextField()
    action = models.TextField()
    reason = models.TextField()
    title = models.TextField()
    body = models.TextField()
    position = models.TextField(help_text=POSITION_HELP)

    class Meta:
        ordering = ["number", "position", "id"]


class MemoryLink(JournalRow):
    """Its target may have been forgotten, or may not have arrived yet from another machine."""

    visible_if = f"source_id IN {VISIBLE_MEMORIES} AND target_id IN {VISIBLE_MEMORIES}"

    source = models.ForeignKey(Memory, related_name="+", **ROW_OF)
    relation = models.TextField()
    target = models.ForeignKey(Memory, related_name="+", **ROW_OF)
    position = models.TextField(help_text=POSITION_HELP)

    class Meta:
        ordering = ["position", "id"]


class MemoryConflict(JournalRow):
    """An edit that lost and has not been settled. It was made from an old version, or on two machines at once."""

    visible_if = f"memory_id IN {VISIBLE_MEMORIES}"

    id = models.TextField(primary_key=True, help_text="Of the entry that holds the edit")
    memory = models.ForeignKey(Memory, related_name="conflicts", **ROW_OF)
    at = models.TextField()
    author = models.TextField()
    base_version = models.BigIntegerField(help_text="The version that it was made from")
    changes = models.JSONField()
    is_from_merge = models.BooleanField(help_text="Whether it stood on its own machine, rather than being refused")
    position = models.TextField(help_text=POSITION_HELP)

    class Meta:
        ordering = ["is_from_merge", "position", "id"]


class SuggestionVerdict(JournalRow):
    """A suggestion that was accepted or dismissed. `retrieval.memory.suggestions.projector` makes the rows."""

    visible_if = IN_VISIBLE_PROJECT

    suggestion_id = models.TextField(unique=True)
    project = models.TextField()
    state = models.TextField()
    fingerprints = models.JSONField(help_text="A hash of each wording that it had")
    memory_id = models.TextField(help_text="The memory that it became, if it was accepted")
