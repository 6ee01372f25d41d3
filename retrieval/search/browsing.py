"""Lists the threads that fit the filters, when there are no words to rank them by."""

from django.db.models import OuterRef, Subquery

from conversations.models import OPENS_TURN, Event, Thread
from conversations.models.fields import among
from retrieval.search.results import Hit, ResultPage, ThreadResult
from retrieval.search.scope import Scope


def list_threads(scope: Scope, excluded: list[int]) -> ResultPage:
    request = scope.request
    threads = scope.listed_threads()
    if excluded:
        threads = threads.exclude(pk__in=among(excluded))
    from_code_index = scope.listing.threads if scope.listing else {}

    by_date = threads.order_by("started_at" if request.sort == "oldest" else "-updated_at", "uid")
    keys = by_date.values_list("pk", flat=True)
    total = threads.count()
    start = min(total, (request.page - 1) * request.limit)
    stop = min(total, start + request.limit)
    if from_code_index and request.sort == "relevance":
        shown = sorted(keys, key=lambda key: from_code_index[key].rank)[start:stop]
    else:
        shown = list(keys[start:stop])

    found = threads.in_bulk(shown)
    if from_code_index:
        opens_at = {key: from_code_index[key].event for key in shown}
    else:
        opens_at = {key: found[key].last_event for key in shown}  # type: ignore[attr-defined]
        if not (scope.event_filter or request.content_type or request.exclude_content_type):
            # What was asked last says more about a thread than its last event does.
            opens_at |= _last_prompts(shown)
    events = Event.objects.in_bulk(opens_at.values())

    results = []
    for key in shown:
        note = from_code_index[key].note if from_code_index else ""
        results.append(ThreadResult(found[key], hits=[Hit(events[opens_at[key]])], note=note))
    return ResultPage(results, total, notices=list(scope.notices))


def _last_prompts(keys: list[int]) -> dict[int, int]:
    prompts = Event.objects.filter(OPENS_TURN, thread=OuterRef("pk")).exclude(label="command").order_by("-pk")
    rows = Thread.objects.filter(pk__in=among(keys)).values_list("pk", Subquery(prompts.values("pk")[:1]))
    return {key: prompt for key, prompt in rows if prompt}
