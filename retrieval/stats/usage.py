"""Adds up tokens and prices them."""

from collections import defaultdict
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Any

from django.db.models import Aggregate, BigIntegerField, Case, Max, TextField, When
from django.db.models.functions import Substr

from conversations.index.totals import TOKENS
from conversations.masking import masked
from retrieval.stats import prices
from retrieval.stats.selection import LOCAL_DAY, UsageSelection, model_label

# These report a whole turn or session at once, which says nothing of any one prompt's size.
SUMMING_SOURCES = ("copilot", "droid", "grok")


@dataclass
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
        """Of the tokens that have a price. None if none of them has."""
        return None if self.tokens and self.unpriced_tokens == self.tokens else float(round(self.dollars, 6))

    def add(self, other: "TokenUsage") -> None:
        for name in _AMOUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*TOKENS, "cost_usd", "unpriced_tokens")}


_AMOUNTS = [field.name for field in fields(TokenUsage)]
Row = tuple[str, TokenUsage]  # The key is masked already, and empty if it is not known.


class UsageReport:
    """The same tokens, by day, model, project and source."""

    def __init__(self, selection: UsageSelection | None = None) -> None:
        self.totals = TokenUsage()
        self._tallies: dict[str, dict[str, TokenUsage]] = defaultdict(lambda: defaultdict(TokenUsage))
        label_of_model, label_of_project = cache(model_label), cache(masked)
        for group in _sums_at_one_price(selection) if selection else ():
            tally = _priced(group)
            self.totals.add(tally)
            self._tallies["day"][group["day"] or ""].add(tally)
            self._tallies["model"][label_of_model(group["model"])].add(tally)
            self._tallies["project"][label_of_project(group["thread__project"])].add(tally)
            self._tallies["source"][group["thread__source"]].add(tally)

    def rows(self, by: str) -> list[Row]:
        """Days are in their order. Of the rest, the dearest comes first."""
        rows = sorted(self._tallies[by].items())
        return rows if by == "day" else sorted(rows, key=lambda row: (-row[1].dollars, -row[1].tokens))

    @property
    def unpriced_models(self) -> list[str]:
        return [model for model, tally in self.rows("model") if tally.unpriced_tokens]


def _sums_at_one_price(selection: UsageSelection) -> Any:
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
    sums = {f"all_{kind}": Aggregate(kind, function="TOTAL", output_field=BigIntegerField()) for kind in TOKENS}
    return (
        selection.replies()
        .annotate(day=LOCAL_DAY, least_prompt=tier, utc_period=Substr("moment", 1, precision, output_field=TextField()))
        .values("day", "model", "thread__project", "thread__source", "least_prompt", "utc_period")
        .annotate(latest=Max("moment"), **sums)
    )


def _priced(group: dict[str, Any]) -> TokenUsage:
    counts = [group[f"all_{kind}"] for kind in TOKENS]  # in the order of `Rates`
    tally = TokenUsage(*counts)
    if rates := prices.rates(group["model"], group["latest"] or datetime.now(UTC), group["least_prompt"]):
        tally.dollars = sum((rate * count for rate, count in zip(rates, counts, strict=True)), Decimal(0)) / 1_000_000
    else:
        tally.unpriced_tokens = tally.tokens
    return tally
