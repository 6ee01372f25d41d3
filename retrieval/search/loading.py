"""Reads rows by their keys. The SQL is spelled out, because the ORM takes longer to write it than SQLite to run it."""

from collections.abc import Iterable

from django.db import connection

from conversations.models import Event, Thread

BY_KEY = "SELECT * FROM {} WHERE id IN (SELECT value FROM json_each(%s))"
DEGRADED = "SELECT degrades FROM conversations_problem WHERE degrades != '' ORDER BY degrades"
DIGESTS = """
    SELECT id, digest FROM conversations_passage
    WHERE digest IN (SELECT value FROM json_each(?)) OR id IN (SELECT value FROM json_each(?))"""


def events(keys: Iterable[int]) -> dict[int, Event]:
    rows = Event.objects.raw(BY_KEY.format("conversations_event"), [str(list(keys))])
    return {event.pk: event for event in rows}


def threads(keys: Iterable[int]) -> dict[int, Thread]:
    rows = Thread.objects.raw(BY_KEY.format("conversations_thread"), [str(list(keys))])
    return {thread.pk: thread for thread in rows}


def degraded_sources() -> list[str]:
    """Returns the sources whose results may be incomplete."""
    return [source for (source,) in connection.connection.execute(DEGRADED)]


def digests(shortlist: list[int], passages: list[int]) -> dict[int, int]:
    """Returns digests by address: of every passage whose digest is on a shortlist, and of some more passages."""
    return dict(connection.connection.execute(DIGESTS, [str(shortlist), str(passages)]).fetchall())
