"""Compares the index with a fresh projection of the truth."""

import hashlib

import zstandard
from django.db import connection

from conversations import index
from conversations.index import fulltext, shelves
from conversations.lib import home
from conversations.lib.command import Progress, counted
from conversations.models import ADDED_EVENT_FIELDS, Call, Log, Thread, dictionaries
from conversations.plugins import registry
from conversations.truth.store import source_of
from ingest import pipeline
from ops.verifying.report import VerifyReport

COMPARED = ("number", "kind", "label", "at", "tool", "model", "failed", "opens_turn", "inherited", "standing", "text")
COMPARED_OF_CALLS = ("result__number", "outcome", "duration_ms", "is_shell", "directory", "command")
MADE_WHEN_NEEDED = (dictionaries.TABLE, shelves.TABLE, "receipt")  # tables that a fresh projection does not have


def projected_sizes(report: VerifyReport) -> dict[str, int] | None:
    """How much of each log the index has seen, or None if there is no index that can be trusted."""
    try:
        with index.reading() as exists:
            if not exists:
                return None
            damage = index.damage()
            if damage is None:
                for table in fulltext.TABLES:
                    fulltext.matches("a", [table])  # The integrity check does not notice a missing table.
                return dict(Log.objects.values_list("name", "size"))
            report.problems.append(f"The index is damaged: {index.path()} ({damage}).")
    except index.NoIndexError as error:
        report.problems.append(str(error))
    report.unchecked.append("Without an index, no events were compared.")
    return None


def compare(faulty: set[str], report: VerifyReport, progress: Progress) -> bool:
    """Returns whether the index is behind the truth, as it is after a kill or an upgrade. That is no fault."""
    try:
        with index.translate_errors():
            held = _digests()
            held_states = _states()
            held_schema = _schema()
    except index.NoIndexError as error:
        report.problems.append(str(error))
        return False
    with index.translate_errors(), index.throwaway():
        pipeline.project_everything(progress)
        fresh = _digests()
        fresh_states = _states()
        if _schema() != held_schema:
            report.problems.append(f"The index is damaged: {index.path()} (its tables are not as they were made).")
    behind = {name for name, state in fresh_states.items() if held_states.get(name) != state} - faulty
    providers = registry.load().providers
    unreadable = {name for name, _ in home.truth().logs() if source_of(name) not in providers}
    skipped = faulty | behind | unreadable
    for log, uid in sorted(held.keys() | fresh.keys()):
        if log in skipped:
            continue
        report.threads += 1
        report.events += fresh.get((log, uid), (0, b""))[0]
        if held.get((log, uid)) != fresh.get((log, uid)):
            report.problems.append(f"The index differs from the truth in thread {uid}.")
    for names, reason in (
        (faulty, "damaged or missing"),
        (behind, "ahead of the index until the next `threadark ingest`"),
        (unreadable, "from a source that has no provider here"),
    ):
        if names:
            report.unchecked.append(f"Not compared with the index: {counted(len(names), 'log')} {reason}.")
    return bool(behind)


def _schema() -> set[tuple[str, bytes]]:
    with connection.cursor() as cursor:
        query = "SELECT name, CAST(sql AS BLOB) FROM main.sqlite_master WHERE name NOT LIKE 'sqlite_stat%'"
        return {row for row in cursor.execute(query).fetchall() if row[0] not in MADE_WHEN_NEEDED}


def _states() -> dict[str, tuple[int, int]]:
    return {name: (size, version) for name, size, version in Log.objects.values_list("name", "size", "parser_version")}


def _digests() -> dict[tuple[str, str], tuple[int, bytes]]:
    """The number of events and a hash of them, by log and thread."""
    found = {}
    names = dict(Log.objects.values_list("pk", "name"))
    for thread in Thread.objects.only("uid", "log_id", "event_count").iterator():
        digest = hashlib.sha256()
        try:
            for event in (
                thread.events.order_by("pk").values_list(*COMPARED, *ADDED_EVENT_FIELDS).iterator(chunk_size=100)
            ):
                digest.update(repr(event).encode())
            for call in Call.objects.in_thread(thread).values_list(*COMPARED_OF_CALLS).iterator(chunk_size=100):
                digest.update(repr(call).encode())
        except (zstandard.ZstdError, UnicodeDecodeError):
            digest.update(b"unreadable")
        found[names.get(thread.log_id, ""), thread.uid] = thread.event_count, digest.digest()
    return found
