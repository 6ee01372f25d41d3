"""The figures that a request asks for, and their text."""

from collections.abc import Iterator
from contextlib import contextmanager

from conversations import index
from conversations.index.totals import TOKENS
from conversations.lib.command import counted
from retrieval.stats.request import StatsRequest
from retrieval.stats.selection import UsageSelection, period
from retrieval.stats.usage import TokenUsage, UsageReport

ESTIMATE = "Cost is an estimate at list prices, not what you were billed."
UNKNOWN = "(unknown)"
NAMED_MODELS = 5


@contextmanager
def selected(request: StatsRequest) -> Iterator[UsageSelection | None]:
    """Within one consistent view of the index. None if the archive is empty."""
    period(request)  # A bad time is refused even then.
    with index.reading() as has_archive:
        yield UsageSelection.of(request) if has_archive else None


def notices(report: UsageReport) -> list[str]:
    if not (models := report.unpriced_models):
        return [ESTIMATE]
    names = ", ".join(model or UNKNOWN for model in models[:NAMED_MODELS])
    more = f" and {len(models) - NAMED_MODELS} more" if len(models) > NAMED_MODELS else ""
    unpriced = counted(report.totals.unpriced_tokens, "token")
    return [ESTIMATE, f"It leaves out {unpriced} of unpriced models: {names}{more}."]


def dollars(amount: float) -> str:
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def cost(usage: TokenUsage) -> str:
    if usage.cost_usd is None:
        return "unpriced"
    return dollars(usage.cost_usd) + ("+" if usage.unpriced_tokens else "")


def text(report: UsageReport, by: str) -> str:
    if not (rows := report.rows(by)):
        return "No token counts were found. Widen any filters, or run `threadark ingest`. Some sources record none."
    table = [[by.capitalize(), "Input", "Output", "Cache read", "Cache write", "Est. cost"]]
    for key, usage in [*rows, ("Total", report.totals)]:
        table.append([" ".join(key.split()) or UNKNOWN, *(f"{getattr(usage, kind):,}" for kind in TOKENS), cost(usage)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join([key.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]) for key, *figures in table]
    return "\n".join([*lines, "", *notices(report)])
