"""Projects the journal into the index's models.

Each feature names a `Projector` in `settings.JOURNAL_PROJECTORS`. The index keeps a stamp of the journal's files, and
whoever finds it out of date catches up. So it does not matter whether a write, a merge or a forget changed them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import orjson
from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.db.models import Max
from django.utils.module_loading import import_string

from conversations import journal
from conversations.index import fulltext, scoping
from conversations.journal import JournalEntry, tombstones
from conversations.models.fields import among
from conversations.models.journal import JournalPassage, JournalRow, JournalStamp, JournalSubject
from conversations.provider import fingerprint


@dataclass(frozen=True)
class Projector:
    """Turns some kinds of entry into rows. Neither function may read the index, or fail on an odd body."""

    kinds: tuple[str, ...]
    # Names the thing that an entry is about. A new entry costs the rows of its subject, and no others.
    subject_of: Callable[[JournalEntry], str]
    # Given a subject and all its entries, oldest first, returns its rows, unsaved.
    rows_of: Callable[[str, list[JournalEntry]], Iterable[JournalRow]]


@dataclass(frozen=True)
class _Subject:
    projector: Projector
    name: str
    entries: list[JournalEntry]


def stamp() -> int | None:
    """Returns a number that changes whenever the projected rows may have. A cache can be keyed by it."""
    # Raw, because every read asks, and a scoped view would hide the row.
    row = connection.connection.execute(f"SELECT value FROM main.{JournalStamp._meta.db_table}").fetchone()
    return int(row[0]) if row else None


def is_behind() -> bool:
    return stamp() != journal.stamp()


def catch_up() -> None:
    """Replaces the rows of the subjects that have changed. The caller holds the index lock, or has a file to itself."""
    connection.ensure_connection()
    scoping.lift()
    # Taken first: if the journal changes while it is read, the next reader finds the stamp out of date.
    new_stamp = journal.stamp()
    if new_stamp == stamp():
        return
    subjects = _subjects(tombstones.visible(journal.own_entries()))
    projected = set(JournalSubject.objects.values_list("pk", flat=True))
    with transaction.atomic():
        JournalStamp.objects.all().delete()
        JournalStamp.objects.create(value=new_stamp)
        _remove(sorted(projected - subjects.keys()))
        _add({key: subject for key, subject in subjects.items() if key not in projected})


def _subjects(entries: list[JournalEntry]) -> dict[int, _Subject]:
    """Groups the entries. A subject's key is a hash of them, so one that has changed has another key."""
    subjects = {}
    for path in settings.JOURNAL_PROJECTORS:
        projector: Projector = import_string(path)
        groups = defaultdict(list)
        for entry in entries:
            if entry.kind in projector.kinds:
                groups[projector.subject_of(entry)].append(entry)
        for name, group in groups.items():
            key = fingerprint(orjson.dumps([path, name, group]).decode())
            subjects[key] = _Subject(projector, name, group)
    return subjects


def _remove(subject_keys: list[int]) -> None:
    if not subject_keys:
        return
    outdated = among(subject_keys)
    passages = JournalPassage.objects.filter(journal_subject__in=outdated)
    fulltext.remove_journal_passages(list(passages.values_list("pk", flat=True)))
    for model in apps.get_app_config("conversations").get_models():
        if issubclass(model, JournalRow):
            model._default_manager.filter(journal_subject__in=outdated).delete()
    JournalSubject.objects.filter(pk__in=outdated).delete()


def _add(subjects: dict[int, _Subject]) -> None:
    JournalSubject.objects.bulk_create(JournalSubject(pk=key) for key in subjects)
    rows_by_model = defaultdict(list)
    passages = []
    for key, subject in subjects.items():
        for row in subject.projector.rows_of(subject.name, subject.entries):
            row.journal_subject_id = key
            if isinstance(row, JournalPassage):
                passages.append(row)
            else:
                rows_by_model[type(row)].append(row)
    for model, rows in rows_by_model.items():
        model._default_manager.bulk_create(rows)
    _add_passages(passages)


def _add_passages(passages: list[JournalPassage]) -> None:
    last_key = JournalPassage.objects.aggregate(last=Max("pk", default=0))["last"]
    for key, passage in enumerate(passages, last_key + 1):
        passage.pk = key
        passage.digest = fingerprint(passage.embedded_text) if passage.embedded_text else None
    JournalPassage.objects.bulk_create(passages)
    fulltext.add_journal_passages({passage.pk: passage.text for passage in passages})
