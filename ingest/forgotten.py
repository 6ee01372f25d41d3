"""Keeps forgotten threads, and the sub-agents of theirs that turn up later, out of the index."""

from pathlib import Path

from conversations.journal.tombstones import RELATIVES, Forgotten, append_local
from conversations.lib import home
from conversations.models import Log, Thread
from conversations.truth import disk
from conversations.truth.store import thread_id


def sweep_marker() -> Path:
    """This file exists from just before something is erased until every backup has been swept of it."""
    return home.state() / "forgetting"


def index_shows_forgotten() -> bool:
    """Says whether the index holds a forgotten thread. If so the caller, who holds the capture lock, must rebuild it.

    Sub-agents that turned up after their parent was forgotten are first noted, and their logs removed.
    """
    truth = home.truth()
    forgotten = Forgotten.in_any(truth)
    if not (forgotten.threads or forgotten.hidden):
        return False
    if parents := _late_children(forgotten):
        append_local(RELATIVES, {"parents": parents})
        forgotten = Forgotten.in_any(truth)
    shown = [name for name in Log.objects.values_list("name", flat=True) if forgotten.conceals(name)]
    for name in filter(forgotten.has_log, shown):
        disk.write_atomically(sweep_marker(), b"")  # Its blobs, vectors and backups are the sweep's to remove.
        with disk.writing(truth.folder / name):
            (truth.folder / name).unlink(missing_ok=True)
    return bool(shown)


def _late_children(forgotten: Forgotten) -> dict[str, str]:
    """Returns the parent of each sub-agent that is yet to be forgotten with it.

    Only the index knows them all, since some parsers find a parent where capture cannot.
    """
    rows = Thread.objects.exclude(parent_session_id="").values_list("uid", "source", "parent_session_id", "log__name")
    parents = {uid: thread_id(source, parent) for uid, source, parent, log in rows if uid in log}
    late: dict[str, str] = {}
    level = forgotten.threads | forgotten.hidden
    while level:
        children = {uid: parent for uid, parent in parents.items() if parent in level and uid not in late}
        late |= children
        level = set(children)
    return {uid: parent for uid, parent in late.items() if uid not in forgotten.children.get(parent, ())}
