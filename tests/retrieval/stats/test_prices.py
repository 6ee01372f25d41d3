from datetime import UTC, datetime
from decimal import Decimal

import pytest

from retrieval.stats import prices
from tests.transcripts import Claude


@pytest.mark.parametrize(
    ("model", "rate"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "3.3"),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/global.anthropic.claude-sonnet-4-5-20250929-v1:0", "3"),
        ("claude-sonnet-4-5@20250929", "3"),
        ("claude-opus-4-7[1m]", "5"),
        ("claude-opus-5-6", "4"),
        ("deepseek/deepseek-r1:free", "0"),
    ],
)
def test_a_model_is_priced_under_its_sellers_name(model, rate):
    assert prices.rates(model, datetime(2026, 6, 1, tzinfo=UTC), 1000).input == Decimal(rate)


def test_cache_tiers_advisors_and_the_users_own_prices(machine):
    transcript = Claude().user("hello").reply("hi", model="claude-opus-4-7")
    transcript.records[-1]["message"]["usage"] = {
        "cache_creation_input_tokens": 30_000,
        "cache_creation": {"ephemeral_1h_input_tokens": 10_000, "ephemeral_5m_input_tokens": 20_000},
        "iterations": [{"type": "advisor_message", "model": "sage-1.5", "input_tokens": 1000, "output_tokens": 100}],
    }
    transcript.save(machine)
    machine.write(".threadark/config.toml", '[prices."sage-1.5"]\ninput = 2\noutput = 10\n')
    machine.ingest()
    costs = {row["key"]: row["cost_usd"] for row in machine.json("stats", "--by", "model")["rows"]}
    assert costs == {"claude-opus-4-7": 0.225, "sage-1.5": 0.003}
    machine.write(".threadark/config.toml", '[prices."sage-1.5"]\ninput = "cheap"\n')
    assert "the price of sage-1.5" in machine.run("stats", expect=1).err
