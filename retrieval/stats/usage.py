"""Adds up tokens and prices them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Aggregate, BigIntegerField, Case, Max, TextField, When
from django.db.models.functions import Substr

from conversations.index.totals import SUMMED, TOKENS
from conversations.masking import masked
from conversations.projects import catalog
from retrieval.stats import prices
from retrieval.stats.selection import LOCAL_DAY, UsageSelection, model_label

# These report a whole turn or session at once, which says nothing of any one prompt's size.
SUMMING_SOURCES = ("copilot", "droid", "grok", "kiro", "vibe")


@dataclass(slots=True)
class TokenUsage:
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    unpriced_tokens: int = 0
    dollars: Decimal = Decimal(0)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def cost_usd(self) -> float | None:
        """The cost covers the tokens that have a price. It is None if none of them has."""
        if self.tokens and self.unpriced_tokens == self.tokens:
            return None
        return float(round(self.dollars, 6))

    def add(self, other: "TokenUsage") -> None:
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        self.cache_read_tokens += other.cache_read_tokens
        self.cache_write_tokens += other.cache_write_tokens
        self.unpriced_tokens += other.unpriced_tokens
        self.dollars += other.dollars


class PricedSum(NamedTuple):
    """Some replies that have one price."""

    day: str
    model: str
    directory: str
    source: str
    usage: TokenUsage

    def rows(self) -> list[tuple[str, str]]:
        """Returns the row that it counts towards in each dimension."""
        return [("day", self.day), ("model", self.model), ("project", self.directory), ("source", self.source)]


UsageRow = tuple[str, TokenUsage]  # The key is masked already, and empty if it is not known.


def total_of(rows: list[UsageRow]) -> TokenUsage:
    total = TokenUsage()
    for _, usage in rows:
        total.add(usage)
    return total


class UsageReport:
    """The same tokens, by day, model, project and source. By thread is slower, so it must be asked for."""

    def __init__(self, selection: UsageSelection | None = None, *, by_thread: bool = False) -> None:
        self._usage_by: dict[str, dict[str, TokenUsage]] = defaultdict(lambda: defaultdict(TokenUsage))
        self._labels = {"model": cache(model_label), "project": cache(project_label)}
        for thread, priced in priced_sums(selection, by_thread=by_thread) if selection else ():
            for by, key in priced.rows():
                self.add(by, key, priced.usage)
            if by_thread:
                self.add("thread", str(thread), priced.usage)

    def add(self, by: str, key: str, usage: TokenUsage) -> None:
        label = self._labels[by](key) if by in self._labels else key
        self._usage_by[by][label].add(usage)

    @property
    def totals(self) -> TokenUsage:
        return total_of(self.rows("source"))

    def rows(self, by: str) -> list[UsageRow]:
        """Days are in their order. Of the rest, the dearest comes first."""
        rows = sorted(self._usage_by[by].items())
        if by != "day":
            rows.sort(key=lambda row: (-row[1].dollars, -row[1].tokens))
        return rows

    @property
    def unpriced_models(self) -> list[str]:
        return [model for model, usage in self.rows("model") if usage.unpriced_tokens]


def project_label(directory: str) -> str:
    return masked(catalog.for_rows().main_of(directory))


def priced_sums(selection: UsageSelection, *, by_thread: bool) -> Iterator[tuple[int, PricedSum]]:
    """Yields each sum after the key of its thread, which is 0 unless they are by thread."""
    user_prices = prices.configured()
    for group in _sums_at_one_price(selection, by_thread=by_thread):
        keys = group["day"] or "", group["model"], group["thread__project"], group["thread__source"]
        yield group.get("thread_id", 0), PricedSum(*keys, _priced(group, user_prices))


def _sums_at_one_price(selection: UsageSelection, *, by_thread: bool) -> Any:
    """A price depends on the model, the time and the size of the prompt, so no sum may straddle a change in those."""
    models = selection.models
    starts = sorted({start for model in models for start in prices.tier_starts(model)}, reverse=True)
    tier = Case(
        When(thread__source__in=SUMMING_SOURCES, then=0),
        *(When(prompt__gt=start, then=start + 1) for start in starts),
        default=0,
    )
    precision = Case(
        When(model__in=list(filter(prices.varies_within_a_day, models)), then=len("2026-01-31 12:00")),
        default=len("2026-01-31"),
    )
    # TOTAL, because SUM fails if absurd counts overflow it.
    sums = {f"all_{kind}": Aggregate(kind, function="TOTAL", output_field=BigIntegerField()) for kind in SUMMED}
    groups = ["day", "model", "thread__project", "thread__source", "least_prompt", "utc_period"]
    if by_thread:
        groups.append("thread_id")
    return (
        selection.replies()
        .annotate(day=LOCAL_DAY, least_prompt=tier, utc_period=Substr("moment", 1, precision, output_field=TextField()))
        .values(*groups)
        .annotate(latest=Max("moment"), **sums)
    )


def _priced(group: dict[str, Any], user_prices: dict[str, prices.Rates]) -> TokenUsage:
    usage = TokenUsage(**{kind: group[f"all_{kind}"] for kind in TOKENS})
    model = group["model"]
    rates = user_prices.get(model) or prices.rates(model, group["latest"] or datetime.now(UTC), group["least_prompt"])
    if rates is None:
        usage.unpriced_tokens = usage.tokens
        return usage
    kept_an_hour = group["all_cache_write_1h_tokens"]
    usage.dollars = (
        rates.input * usage.input_tokens
        + rates.output * usage.output_tokens
        + rates.cache_read * usage.cache_read_tokens
        + rates.cache_write * (usage.cache_write_tokens - kept_an_hour)
        + rates.cache_write_1h * kept_an_hour
    ) / 1_000_000
    return usage
