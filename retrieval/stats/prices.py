"""Prices, from the table that is bundled with genai-prices and from config.toml. Nothing is fetched.

The library's `calc_price` picks a tier by the size of what it is given, so it is right only for a single reply.
Rates can be applied to sums.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from conversations.lib import config
from conversations.lib.errors import ArchiveError

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, TieredPrices

MAX_RATE = 100_000
BEDROCK_NAME = re.compile(r"(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|deepseek|openai|qwen|cohere)\.")
CONTEXT_SUFFIX = re.compile(r"\[\d+[km]\]$")  # Claude Code's way of asking for a long context: [1m]
# Models that are newer than the table. By the cost that Claude Code records, this one has its predecessor's rates.
PRICED_AS = {"claude-opus-5-6": "claude-opus-5-5"}


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: Decimal
    output: Decimal
    cache_read: Decimal
    cache_write: Decimal
    cache_write_1h: Decimal


FREE = Rates._make(Decimal(0) for _ in Rates._fields)


def configured() -> dict[str, Rates]:
    """Returns the user's own prices, by model."""
    return {model: _configured_rates(model, table) for model, table in config.section("prices").items()}


def _configured_rates(model: str, table: object) -> Rates:
    if not (
        isinstance(table, dict)
        and {"input", "output"} <= table.keys() <= set(Rates._fields)
        and all(type(rate) in (int, float) and 0 <= rate <= MAX_RATE for rate in table.values())
    ):
        raise ArchiveError(
            f'In {config.path()}, the price of {model} must be a table headed [prices."MODEL"]. It has input and '
            "output, and may have cache_read, cache_write and cache_write_1h, each in dollars for a million tokens."
        )
    given = {name: Decimal(str(rate)) for name, rate in table.items()}
    given.setdefault("cache_read", given["input"])
    given.setdefault("cache_write", given["input"])
    given.setdefault("cache_write_1h", given["cache_write"])
    return Rates(**given)


def rates(model: str, at: datetime, prompt_tokens: int) -> Rates | None:
    """Returns the rates for a prompt of that size, cached tokens included, or None if the price is not known."""
    if model.endswith(":free"):
        return FREE
    if (listed := _listed(model)) is None:
        return None
    prices = listed.get_prices(at)
    if prices.input_mtok is None or prices.output_mtok is None:
        return None
    # Where no rate is listed for the cache, its tokens cost what any other input does.
    cache_read = prices.input_mtok if prices.cache_read_mtok is None else prices.cache_read_mtok
    cache_write = prices.input_mtok if prices.cache_write_mtok is None else prices.cache_write_mtok
    cache_write_1h = cache_write if prices.cache_write_1h_mtok is None else prices.cache_write_1h_mtok
    return Rates(
        input=_in_tier(prices.input_mtok, prompt_tokens),
        output=_in_tier(prices.output_mtok, prompt_tokens),
        cache_read=_in_tier(cache_read, prompt_tokens),
        cache_write=_in_tier(cache_write, prompt_tokens),
        cache_write_1h=_in_tier(cache_write_1h, prompt_tokens),
    )


def tier_starts(model: str) -> set[int]:
    """Returns the sizes of prompt above which the model has ever had another price."""
    if (listed := _listed(model)) is None:
        return set()
    lists = [dated.prices for dated in listed.prices] if isinstance(listed.prices, list) else [listed.prices]
    return {tier.start for prices in lists for rate in vars(prices).values() for tier in getattr(rate, "tiers", ())}


def varies_within_a_day(model: str) -> bool:
    from genai_prices.types import TimeOfDateConstraint

    listed = _listed(model)
    conditional = listed.prices if listed and isinstance(listed.prices, list) else []
    return any(isinstance(price.constraint, TimeOfDateConstraint) for price in conditional)


def _in_tier(rate: "Decimal | TieredPrices", prompt_tokens: int) -> Decimal:
    if isinstance(rate, Decimal):
        return rate
    return next((tier.price for tier in reversed(rate.tiers) if prompt_tokens > tier.start), rate.base)


@lru_cache(maxsize=1000)
def _listed(model: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    for name, provider in _spellings(CONTEXT_SUFFIX.sub("", model)):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider, None)[1]
    return None


def _spellings(model: str) -> Iterator[tuple[str, str | None]]:
    """Yields the names under which a model may be listed, best first, each with its seller or None for its maker."""
    name = model.rpartition("/")[2]  # Routers put a vendor before the name, and Bedrock an ARN.
    if vendor := BEDROCK_NAME.match(name):
        yield name, "aws"
        name = name[vendor.end() :]
    if "@" in name:  # Vertex AI puts the version after it.
        yield name, "google"
        name = name.partition("@")[0]
    yield name, None
    if name in PRICED_AS:
        yield PRICED_AS[name], None
    yield model.removeprefix("openrouter/"), "openrouter"
