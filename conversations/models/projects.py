"""The evidence of which directories are one repository. `conversations.projects.catalog` draws the conclusions."""

from django.db import models

from conversations.models.journal import IN_VISIBLE_PROJECT, JournalRow


class Clue(models.Model):
    """Something that a transcript shows about the repository in its directory."""

    class Kind(models.TextChoices):
        REMOTE = "remote"  # where `origin` is
        COMMIT = "commit"
        ADDRESS = "address"  # which its own README or manifest gives as its own

    kind = models.TextField(choices=Kind)
    value = models.TextField()
    project = models.TextField(help_text="The directory")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "value", "project"], name="clue_once")]


class Sighting(JournalRow):
    """What the disk said about a directory, when an ingest looked."""

    KIND = "repository"  # of its entry in the journal
    visible_if = IN_VISIBLE_PROJECT

    project = models.TextField(help_text="The directory")
    top = models.TextField(help_text="Of the clone or worktree that holds it")
    main = models.TextField(help_text="The top of that clone's main worktree")
    root_commit = models.TextField()
    remote = models.TextField()


class ProjectCorrection(JournalRow):
    """A join, a split or a new name that the user has asked for."""

    KIND = "project"  # of its entry in the journal
    visible_if = f"{IN_VISIBLE_PROJECT} AND (target = '' OR may_see(target))"

    class Action(models.TextChoices):
        JOIN = "join"
        SPLIT = "split"
        RENAME = "rename"

    number = models.IntegerField(help_text="Its place in the order in which they apply")
    action = models.TextField(choices=Action)
    project = models.TextField(help_text="A directory")
    target = models.TextField(help_text="A directory of the project that it is joined to")
    name = models.TextField()
