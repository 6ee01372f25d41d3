"""List prices, from the table that is bundled with genai-prices. Nothing is fetched.

Its `calc_price` picks a tier by the size of what it is given, so it is right only for a single reply. Rates can be
applied to sums.
"""

from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, TieredPrices


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: Decimal
    output: Decimal
    cache_read: Decimal
    cache_write: Decimal


def rates(model: str, at: datetime, prompt_tokens: int) -> Rates | None:
    """Returns the rates for a prompt of that size, cached tokens included, or None if the price is not known."""
    if (listed := _listed(model)) is None:
        return None
    prices = listed.get_prices(at)
    if prices.input_mtok is None or prices.output_mtok is None:
        return None
    # Where no rate is listed for the cache, its tokens cost what any other input does.
    cache_read = prices.input_mtok if prices.cache_read_mtok is None else prices.cache_read_mtok
    cache_write = prices.input_mtok if prices.cache_write_mtok is None else prices.cache_write_mtok
    return Rates(
        input=_in_tier(prices.input_mtok, prompt_tokens),
        output=_in_tier(prices.output_mtok, prompt_tokens),
        cache_read=_in_tier(cache_read, prompt_tokens),
        cache_write=_in_tier(cache_write, prompt_tokens),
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

    # Routers put a vendor before the name. The maker's own price comes first, and OpenRouter's for what that misses.
    for name, provider in ((model.rpartition("/")[2], None), (model.removeprefix("openrouter/"), "openrouter")):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider, None)[1]
    return None
