"""Logs from an earlier release name no machine. This one says in the journal which of them are its own."""

import os
from typing import cast

from django.db import transaction

from conversations import journal
from conversations.index import projecting
from conversations.lib import home
from conversations.machines import this_machine
from conversations.models import Log, Stamp, Thread
from conversations.models.machines import ClaimedLog
from conversations.provider import fingerprint
from conversations.truth.layout import Layout
from conversations.truth.lines import Fields
from ingest.projection import bulk

STAMP_KEY = fingerprint("threads that name no machine")


def claim_own() -> None:
    """Looks only when the number of such threads has changed. The caller holds the capture lock."""
    unmarked = Thread.objects.filter(machines="")
    count = unmarked.count()
    if not count or Stamp.objects.filter(key=STAMP_KEY, value=count).exists() or not (mark := this_machine.mark()):
        return
    with home.index_lock():
        projecting.catch_up()
    is_certain = dict(ClaimedLog.objects.values_list("log_key", "is_certain"))
    certain = []
    likely = []
    logs = Log.objects.filter(pk__in=unmarked.values("log_id"), layout__isnull=False).order_by("name")
    for key, name, summary in logs.values_list("pk", "name", "layout").iterator():
        parts = Layout.from_summary(cast(Fields, summary)).current.values()
        # Not pathlib, which fails on a path that may not be looked at.
        if not is_certain.get(key) and any(os.path.exists(part.origin) for part in parts):  # noqa: PTH110
            certain.append(name)
        elif key not in is_certain and any(os.path.isdir(part.fields["root"]) for part in parts):  # noqa: PTH112
            likely.append(name)  # The harness is here, and has deleted the session.
    if certain or likely:
        body = {"writer": mark["writer"], "host": mark["host"], "certain": certain, "likely": likely}
        journal.append(ClaimedLog.KIND, body)
    with home.index_lock(), transaction.atomic():
        bulk.insert(Stamp, [(STAMP_KEY, count)])
