"""The filters `commands` and `failed`."""

from django.db.models import Q

from conversations.models import Call
from conversations.models.calls import CallQuerySet
from retrieval.search.request import SearchRequest


def calls(request: SearchRequest) -> CallQuerySet:
    wanted: CallQuerySet = Call.objects.all()
    if request.commands:
        wanted = wanted.commands()
    if request.failed:
        wanted = wanted.failures()
    return wanted


def events(request: SearchRequest) -> Q:
    """Keeps the wanted calls, and all of their output."""
    wanted = calls(request)
    continuations = Call.objects.filter(continues__in=wanted)
    return Q(pk__in=wanted.values("pk")) | Q(pk__in=wanted.values("result")) | Q(pk__in=continuations.values("result"))
