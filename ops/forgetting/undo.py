"""Undoes another machine's forget, while it only hides things here."""

from collections.abc import Callable
from dataclasses import dataclass

from conversations import journal
from conversations.journal.tombstones import UNDO, Forgotten, append_local, log_id
from conversations.lib import home
from conversations.lib.errors import ArchiveError, NotFoundError, UsageError
from conversations.masking import masked_line
from conversations.truth.reader import LogReader
from conversations.truth.store import source_of, thread_id
from ingest import pipeline


@dataclass(frozen=True)
class UndoReport:
    threads: int
    written: int


@dataclass(frozen=True)
class _HiddenLog:
    session_id: str
    parent: str  # its thread id, as far as capture knew it


def undo(name: str, on_wait: Callable[[], None]) -> UndoReport:
    """`name` is the id, or the start of the id, of a hidden thread, session, memory or note, or of a whole forget."""
    if not name.strip():
        raise UsageError("--undo needs an id. `threadark status` lists what is hidden.")
    with home.capture_lock(on_wait), home.exclusive("grace.lock", on_wait):
        forgotten = Forgotten.in_any(home.truth())
        logs = _hidden_logs(forgotten)
        for thread, log in logs.items():
            forgotten.children[log.parent].add(thread)
        ids = _named(name.strip(), forgotten, logs)
        ids = forgotten.with_descendants(ids, set()) & forgotten.hidden
        entries = journal.entries(home.truth())
        ids |= {entry.body.get("record", entry.id) for entry in entries if entry.body.get("thread") in ids}
        ids &= forgotten.hidden
        append_local(UNDO, {"arrivals": [arrival.id for arrival in forgotten.arrivals], "ids": sorted(ids)})
        pipeline.rebuild_index()
    written = {entry.body.get("record", entry.id) for entry in entries}
    return UndoReport(threads=len(ids & logs.keys()), written=len(ids & written))


def _hidden_logs(forgotten: Forgotten) -> dict[str, _HiddenLog]:
    found = {}
    for name, _ in home.truth().logs():
        if log_id(name) in forgotten.hidden:
            with LogReader(home.truth(), name) as log:
                header = log.layout().header
            parent = thread_id(source_of(name), header.get("parent") or "")
            found[log_id(name)] = _HiddenLog(header.get("session_id", ""), parent)
    return found


def _named(name: str, forgotten: Forgotten, logs: dict[str, _HiddenLog]) -> set[str]:
    choices = [(hidden_id, {hidden_id}) for hidden_id in forgotten.hidden]
    choices += [(log.session_id, {thread}) for thread, log in logs.items()]
    choices += [(arrival.id, arrival.threads | arrival.written) for arrival in forgotten.arrivals]
    exact = {frozenset(ids) for key, ids in choices if name in (key, key.upper())}
    fitting = exact or {frozenset(ids) for key, ids in choices if key.startswith(name)}
    if not fitting:
        raise NotFoundError(
            f"Nothing that is hidden has the id {masked_line(name, 80)!r}. "
            "Only another machine's forget can be undone, "
            "until its grace period ends. `threadark status` lists those."
        )
    if len(fitting) > 1:
        raise ArchiveError(f"{masked_line(name, 80)!r} fits several ids. Give a whole one, from `threadark status`.")
    return set(fitting.pop())
