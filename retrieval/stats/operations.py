from dataclasses import dataclass, field
from typing import Any, Self

from conversations.index.totals import TOKENS
from conversations.lib.answers import Answer, described
from conversations.lib.operations import operation
from retrieval.stats import answer, ledger
from retrieval.stats.request import StatsRequest
from retrieval.stats.usage import TokenUsage, UsageReport


@dataclass(frozen=True)
class TokenFigures:
    input_tokens: int = field(metadata=described("Without cached tokens"))
    output_tokens: int = field(metadata=described("What the model wrote"))
    cache_read_tokens: int = field(metadata=described("Input that was read from the cache"))
    cache_write_tokens: int = field(metadata=described("Input that was written to the cache"))
    cost_usd: float | None = field(
        metadata=described("An estimate at list prices. Null if none of the tokens has a price")
    )
    unpriced_tokens: int = field(metadata=described("Tokens that the cost leaves out"))

    @classmethod
    def of(cls, usage: TokenUsage, **others: Any) -> Self:
        figures: dict[str, Any] = {name: getattr(usage, name) for name in (*TOKENS, "cost_usd", "unpriced_tokens")}
        return cls(**figures | others)


@dataclass(frozen=True)
class StatsRow(TokenFigures):
    key: str | None = field(metadata=described("The local day, model, project or source. Null if it is not known"))


@dataclass(frozen=True)
class StatsAnswer(Answer):
    by: str
    totals: TokenFigures
    rows: list[StatsRow]
    notices: list[str]


def _report(request: StatsRequest) -> UsageReport:
    with answer.selected(request) as selection:
        is_everything = selection and request == StatsRequest(by=request.by)
        return ledger.current().report() if is_everything else UsageReport(selection)


@operation(route="GET /stats", text=lambda request: answer.text(_report(request), request.by))
def stats(request: StatsRequest) -> StatsAnswer:
    """Count tokens, and estimate their cost at list prices."""
    report = _report(request)
    rows = [StatsRow.of(usage, key=key or None) for key, usage in report.rows(request.by)]
    return StatsAnswer(request.by, TokenFigures.of(report.totals), rows, answer.notices(report))
