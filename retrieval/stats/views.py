import functools
from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import Router

from conversations import index
from conversations.lib import options, submissions
from conversations.lib.errors import UsageError
from conversations.models import Thread
from retrieval import threads
from retrieval.stats import answer, behind
from retrieval.stats import page as stats_page
from retrieval.stats.focus import CHOICES, FILTERS, Focus
from retrieval.stats.forms import StatsFilterForm
from retrieval.stats.selection import UsageSelection
from retrieval.stats.usage import UsageReport

pages = Router()


def _explaining_refusals(view: submissions.View) -> submissions.View:
    """Shows the filters again, as they were typed, when one of them is refused."""

    @functools.wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except UsageError as error:
            if error.parameter not in FILTERS:
                raise
            form = StatsFilterForm(request.GET)
            submissions.complain(form, error)
            chosen = {by: request.GET.get(name, "") for name, by in CHOICES.items() if name in request.GET}
            context = {"form": form, "focus": Focus(chosen=chosen)}
            return render(request, "stats/refused.html", context, status=submissions.REFUSED)

    return guarded


@pages.get("/stats", url_name="stats")
@_explaining_refusals
def overview(request: HttpRequest) -> HttpResponse:
    return render(request, "stats/page.html", stats_page.context(Focus.parse(request.GET.dict())))


@pages.get("/stats/model/{path:model}", url_name="model_stats")
@_explaining_refusals
def model_page(request: HttpRequest, model: str) -> HttpResponse:
    focus = Focus.parse(request.GET.dict()).choosing("model", model)
    return render(request, "stats/page.html", stats_page.context(focus))


@pages.get("/stats/threads", url_name="stats_threads")
@_explaining_refusals
def threads_behind(request: HttpRequest) -> HttpResponse:
    parameters = request.GET.dict()
    of_listing = {name: parameters.pop(name, "") for name in options.public(behind.ListingRequest)}
    listing = options.parse(behind.ListingRequest, of_listing)
    with index.reading():
        return render(request, "stats/threads.html", behind.context(Focus.parse(parameters), listing))


@pages.get("/stats/thread/{thread_id}", url_name="thread_stats")
def thread_tokens(request: HttpRequest, thread_id: str) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        report = UsageReport(UsageSelection(Thread.objects.filter(pk=thread.pk), period=Q(), model=Q()))
        shared_replies = thread.usage.filter(counted=False).count()
    context = {
        "totals": report.totals,
        "models": report.rows("model"),
        "notices": answer.notices(report),
        "shared_replies": shared_replies,
    }
    return render(request, "stats/thread_tokens.html", context)
