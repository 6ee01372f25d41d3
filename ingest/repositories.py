"""Records in the journal which repository each directory is in, since the directory may be gone tomorrow."""

from contextlib import suppress
from functools import cache

from django.db import transaction

from conversations import journal
from conversations.index import projecting
from conversations.lib import home
from conversations.models import Stamp, Thread
from conversations.models.fields import among
from conversations.models.projects import Sighting
from conversations.projects import checkouts, evidence
from conversations.projects.checkouts import Checkout
from conversations.provider import fingerprint
from ingest.capture.records import plain
from ingest.projection import bulk
from ingest.sources.policy import Policy


def record_changed(policy: Policy) -> None:
    """Runs git only for a directory whose repository is new or has changed. The caller holds the capture lock."""
    found: dict[str, Checkout] = {}
    stamps: dict[str, int] = {}
    for directory in _directories():
        if (checkout := checkouts.around(directory)) and not policy.excludes(directory):
            with suppress(OSError):  # It was deleted just now.
                stamps[directory] = fingerprint(checkout.state())
                found[directory] = checkout
    known = dict(Stamp.objects.filter(key__in=among(list(map(_stamp_key, found)))).values_list("key", "value"))
    changed = [directory for directory in found if known.get(_stamp_key(directory)) != stamps[directory]]
    if not changed:
        return
    describe = cache(_describe)
    _append_new([{"project": directory} | describe(found[directory]) for directory in changed])
    with home.index_lock(), transaction.atomic():
        bulk.insert(Stamp, [(_stamp_key(directory), stamps[directory]) for directory in changed])


def _directories() -> list[str]:
    if projecting.is_behind():
        with home.index_lock():
            projecting.catch_up()
    with_threads = Thread.objects.filter(project__startswith="/").values_list("project", flat=True).distinct()
    return sorted({*with_threads, *evidence.written_directories()})


def _stamp_key(directory: str) -> int:
    return fingerprint(f"repository\0{directory}")


def _describe(checkout: Checkout) -> dict[str, str]:
    return {name: plain(value) for name, value in checkout.description().items()}


def _append_new(bodies: list[dict[str, str]]) -> None:
    latest = {str(entry.body.get("project")): entry.body for entry in journal.current(Sighting.KIND)}
    if new := [body for body in bodies if latest.get(body["project"]) != body]:
        with journal.writing() as write:
            for body in new:
                write(Sighting.KIND, body, None)
