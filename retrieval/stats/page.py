"""What the stats page shows, for everything or for one model."""

from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, urlencode

from django.db.models import Q
from django.urls import reverse

from conversations.lib.errors import NotFoundError
from conversations.models import Thread
from retrieval.stats import activity, answer, charts
from retrieval.stats.forms import StatsFilterForm
from retrieval.stats.request import StatsRequest
from retrieval.stats.selection import UsageSelection, model_label
from retrieval.stats.usage import TokenUsage, UsageReport

# Models get more room, since their bars are the way to their pages.
MAX_BARS = {"model": 50, "project": 12, "source": 50}


@dataclass
class Bar:
    label: str
    address: str
    usage: TokenUsage
    tokens_share: float
    cost_share: float


def context(request: StatsRequest, model: str = "") -> dict[str, Any]:
    """Builds the template's context. `model` is a whole name, as pages show it."""
    with answer.selected(request) as selection:
        if model:
            selection = _only_model(selection, model)
        report = UsageReport(selection)
        threads = activity.threads_by_day(selection) if selection else {}
    values = {name: getattr(request, name) for name in StatsFilterForm.base_fields}
    values["source"] = ",".join(request.source)
    filters = {name: value for name, value in values.items() if value}
    form = StatsFilterForm(initial=filters, auto_id=False)
    dimensions = ["model", "project", "source"]
    thread_filters = dict(filters)
    if model:
        del form.fields["model"]
        dimensions.remove("model")
        thread_filters["model"] = model
    days = report.rows("day")
    return {
        "model": model,
        "form": form,
        "is_filtered": bool(filters),
        "threads_query": urlencode(thread_filters),
        "query_prefix": f"{urlencode(thread_filters)}&" if thread_filters else "",
        "totals": report.totals,
        "notices": answer.notices(report),
        "calendar": charts.calendar(threads, days) if threads else None,
        "timelines": charts.timelines(days),
        "days": days[::-1],
        "breakdowns": [(by, _bars(report, by, filters)) for by in dimensions],
    }


def _only_model(selection: UsageSelection | None, label: str) -> UsageSelection:
    if selection:
        unfiltered = replace(selection, threads=Thread.objects.all(), model=Q())
        if names := [name for name in unfiltered.models if model_label(name) == label]:
            return replace(selection, model=Q(model__in=names))
    raise NotFoundError(f"No tokens of the model {model_label(label)!r} are in the archive.")


def _bars(report: UsageReport, by: str, filters: dict[str, str]) -> list[Bar]:
    rows = report.rows(by)
    limit = MAX_BARS[by]
    linked = [(key or answer.UNKNOWN, key and _address(by, key, filters), usage) for key, usage in rows[:limit]]
    if others := rows[limit:]:
        rest = TokenUsage()
        for _, usage in others:
            rest.add(usage)
        linked.append((f"{len(others):,} more", "", rest))
    tokens = max((usage.tokens for *_, usage in linked), default=0)
    cost = max((usage.cost_usd or 0 for *_, usage in linked), default=0)
    return [
        Bar(label, address, usage, charts.share(usage.tokens, tokens), charts.share(usage.cost_usd or 0, cost))
        for label, address, usage in linked
    ]


def _address(by: str, key: str, filters: dict[str, str]) -> str:
    if by != "model":
        return f"?{urlencode(filters | {by: key})}"
    query = urlencode({name: value for name, value in filters.items() if name != "model"})
    return f"{model_address(key)}?{query}" if query else model_address(key)


def model_address(model: str) -> str:
    # `reverse` leaves slashes as they are, and a browser would then resolve a name such as "a/../b".
    prefix = reverse("pages:model_stats", args=["-"]).removesuffix("-")
    return prefix + quote(model, safe="")
