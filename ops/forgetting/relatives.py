"""Extends another machine's forget to what only this machine holds of those threads."""

from contextlib import suppress

from conversations import index
from conversations.journal.tombstones import RELATIVES, append_local
from ops.forgetting import selection


def note_relatives(hidden: set[str]) -> None:
    """This machine may hold sub-agents, plans and summaries that the one which forgot never saw."""
    with suppress(index.NoIndexError):
        with index.reading() as has_archive:
            found = selection.of_ids(hidden) if has_archive else selection.ForgetSelection()
        if found.parents or found.titles:
            append_local(RELATIVES, {"parents": found.parents, "titles": found.titles})
