"""Notices a source whose format has moved on from its parser."""

from datetime import timedelta

from django.db.models import Max

from conversations.lib.command import counted
from conversations.models import Log, Problem

RECENT = timedelta(days=30)


def degraded_sources() -> list[Problem]:
    """One odd file from long ago is not drift, so only a source's latest month counts."""
    found = []
    degraded = Log.objects.filter(is_degraded=True)
    for source in degraded.order_by("source").values_list("source", flat=True).distinct():
        latest = Log.objects.filter(source=source).aggregate(latest=Max("modified"))["latest"]
        if count := degraded.filter(source=source, modified__gte=latest - RECENT).count():
            what = f"{source} may have changed its format: {counted(count, 'recent conversation')} not understood."
            remedy = f"Upgrade Threadark, or run `threadark sources fix {source}`."
            found.append(Problem(what=what, remedy=remedy, degrades=source))
    return found
