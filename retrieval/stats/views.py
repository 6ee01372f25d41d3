from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import Field, Router, Schema

from conversations.lib import options
from conversations.models import Thread
from retrieval import threads
from retrieval.api import parameters
from retrieval.stats import answer
from retrieval.stats import page as stats_page
from retrieval.stats.request import StatsRequest
from retrieval.stats.selection import UsageSelection
from retrieval.stats.usage import UsageReport

api = Router()
pages = Router()


class TallyOut(Schema):
    input_tokens: int = Field(description="Without cached tokens")
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float | None = Field(description="An estimate at list prices. Null if none of the tokens has a price")
    unpriced_tokens: int = Field(description="Tokens that the cost leaves out")


class StatsRowOut(TallyOut):
    key: str | None = Field(description="The local day, model, project or source. Null if it is not known")


class StatsOut(Schema):
    by: str
    totals: TallyOut
    rows: list[StatsRowOut]
    notices: list[str]


def _wanted(request: HttpRequest) -> StatsRequest:
    return options.parse(StatsRequest, request.GET.dict())


@api.get("/stats", response=StatsOut, openapi_extra=parameters(StatsRequest))
def stats(request: HttpRequest) -> dict[str, Any]:
    """Count tokens, and estimate their cost at list prices."""
    wanted = _wanted(request)
    return answer.document(answer.ledger_for(wanted), wanted.by)


@pages.get("/stats", url_name="stats")
def overview(request: HttpRequest) -> HttpResponse:
    return render(request, "stats/page.html", stats_page.context(_wanted(request)))


@pages.get("/stats/model/{path:model}", url_name="model_stats")
def model_page(request: HttpRequest, model: str) -> HttpResponse:
    return render(request, "stats/page.html", stats_page.context(_wanted(request), model))


@pages.get("/stats/thread/{thread_id}", url_name="thread_stats")
def thread_tokens(request: HttpRequest, thread_id: str) -> HttpResponse:
    with threads.opened(thread_id) as thread:
        ledger = UsageReport(UsageSelection(Thread.objects.filter(pk=thread.pk), period=Q(), model=Q()))
        shared_replies = thread.usage.filter(counted=False).count()
    context = {
        "totals": ledger.totals,
        "models": ledger.rows("model"),
        "notices": answer.notices(ledger),
        "shared_replies": shared_replies,
    }
    return render(request, "stats/thread_tokens.html", context)
