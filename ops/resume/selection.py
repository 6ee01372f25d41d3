"""Chooses what to resume: the top-level thread, the logs of its family, and the revision of each."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from conversations import provider as api
from conversations.lib import home
from conversations.lib.errors import NotFoundError
from conversations.models import Log, Thread
from conversations.truth.layout import Place
from conversations.truth.reader import LogReader


def top_level_thread(thread: Thread) -> Thread:
    seen = [thread]
    while thread.parent_session_id:
        parents = Thread.objects.filter(source=thread.source, session_id=thread.parent_session_id).order_by("uid")
        if (parent := parents.first()) is None:
            raise NotFoundError(f"This sub-agent's parent is not in the archive. Try `threadark handoff {thread.uid}`.")
        if parent in seen:
            break
        thread = parent
        seen.append(thread)
    return thread


def family_logs(thread: Thread) -> list[Log]:
    """Lists the thread's log and its sub-agents' logs, whose files the harness keeps beside it."""
    family = [thread]
    for member in family:
        children = Thread.objects.filter(source=thread.source, parent_session_id=member.session_id).order_by("uid")
        family += [child for child in children if child not in family]
    return list(dict.fromkeys(member.log for member in family))


def needed_logs(thread: Thread, provider: api.Provider) -> list[Log]:
    """Lists the logs of the other sessions that the harness must have to open this one, such as a fork's parent."""
    logs = [thread.log]
    for log in logs:
        sessions = [name for record in _first_records(log) for name in provider.needed_sessions(record)]
        needed = Thread.objects.filter(source=thread.source, session_id__in=sessions).order_by("uid")
        logs += [other.log for other in needed if other.log not in logs]
    return logs[1:]


def _first_records(row: Log) -> Iterator[dict[str, Any]]:
    with LogReader(home.truth(), row.name) as log:
        for part in log.layout().current.values():
            if part.slots and (content := log.content(part.place(1))):
                yield api.as_dict(api.loads(content.inline))


def fullest_revision(row: Log) -> int:
    """Finds the revision whose transcript is longest: a harness may have cut or emptied it before deleting it."""
    with LogReader(home.truth(), row.name) as log:

        @cache
        def size(offset: int) -> int:
            return content.size if (content := log.content(Place(0, 0, offset))) else 0

        if len(revisions := log.layout().revisions()) == 1:
            return 1
        sizes = [
            sum(size(place.offset) for part in parts if part.form != "file" for _, place in part.places())
            for parts in revisions
        ]
    return max(range(len(sizes)), key=lambda at: (sizes[at], at)) + 1
