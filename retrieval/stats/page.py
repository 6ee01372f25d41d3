"""What the stats page shows, for everything or for one model."""

from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, urlencode

from django.db.models import Q

from conversations.lib.errors import NotFoundError
from conversations.models import Thread
from retrieval.stats import activity, answer, charts
from retrieval.stats.request import StatsRequest
from retrieval.stats.selection import model_label
from retrieval.stats.usage import TokenUsage, UsageReport

# Models get more room, since their bars are the way to their pages.
MAX_BARS = {"model": 50, "project": 12, "source": 50}
HINTS = {
    "since": "7d, 2026-03-01",
    "until": "yesterday",
    "source": "codex",
    "project": "name or directory",
    "model": "",
}


@dataclass
class Bar:
    label: str
    address: str
    tally: TokenUsage
    tokens_share: float
    cost_share: float


def context(request: StatsRequest, model: str = "") -> dict[str, Any]:
    """`model` is a whole name, as pages show it."""
    with answer.selected(request) as selection:
        if model:
            known = replace(selection, threads=Thread.objects.all(), model=Q()).models if selection else ()
            names = [name for name in known if model_label(name) == model]
            if not (selection and names):
                raise NotFoundError(f"No tokens of the model {model_label(model)!r} are in the archive.")
            selection = replace(selection, model=Q(model__in=names))
        ledger = UsageReport(selection)
        threads = activity.threads_by_day(selection) if selection else {}
    values = {name: getattr(request, name) for name in HINTS} | {"source": ",".join(request.source)}
    filters = {name: value for name, value in values.items() if value}
    days = ledger.rows("day")
    return {
        "model": model,
        "inputs": [(name, values[name], hint) for name, hint in HINTS.items() if not (model and name == "model")],
        "is_filtered": bool(filters),
        "threads_query": urlencode(filters | ({"model": model} if model else {})),
        "totals": ledger.totals,
        "notices": answer.notices(ledger),
        "calendar": charts.calendar(threads, days) if threads else None,
        "timelines": charts.timelines(days),
        "days": days[::-1],
        "breakdowns": [
            (by, _bars(ledger, by, filters)) for by in ("model", "project", "source") if not (model and by == "model")
        ],
    }


def _bars(ledger: UsageReport, by: str, filters: dict[str, str]) -> list[Bar]:
    rows, limit = ledger.rows(by), MAX_BARS[by]
    linked = [(key or answer.UNKNOWN, key and _address(by, key, filters), tally) for key, tally in rows[:limit]]
    if others := rows[limit:]:
        rest = TokenUsage()
        for _, tally in others:
            rest.add(tally)
        linked.append((f"{len(others):,} more", "", rest))
    tokens = max((tally.tokens for *_, tally in linked), default=0)
    cost = max((tally.cost_usd or 0 for *_, tally in linked), default=0)
    return [
        Bar(label, address, tally, charts.share(tally.tokens, tokens), charts.share(tally.cost_usd or 0, cost))
        for label, address, tally in linked
    ]


def _address(by: str, key: str, filters: dict[str, str]) -> str:
    if by != "model":
        return f"?{urlencode(filters | {by: key})}"
    query = urlencode({name: value for name, value in filters.items() if name != "model"})
    return f"/stats/model/{quote(key, safe='')}?{query}".rstrip("?")
