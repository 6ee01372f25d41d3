"""Keeps `Spend` equal to the sums of the counted `Usage` rows. Triggers do it, so that no writer can forget to."""

from django.db import connection

TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
SUMMED = (*TOKENS, "cache_write_1h_tokens")  # The last is a part of another, and matters only to the price.
# The sizes of prompt above which some model is dearer. Stats go back to `Usage` for a model with another.
PROMPT_STEPS = (32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000)

# Every time zone, and every price that depends on the time of day, changes on a quarter of an hour.
QUARTER_SECONDS = 900

_KEY = "thread_id, model, coalesce(at, ''), prompt"


def create() -> None:
    add = _change_spend(row="new", sign="+")
    subtract = _change_spend(row="old", sign="-")
    triggers = {"INSERT": add, "UPDATE": subtract + add, "DELETE": subtract}
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE UNIQUE INDEX spend_once ON conversations_spend ({_KEY})")
        for change, body in triggers.items():
            cursor.execute(f"CREATE TRIGGER spend_{change} AFTER {change} ON conversations_usage BEGIN {body} END")


def _change_spend(row: str, sign: str) -> str:
    """Returns the SQL that adds a trigger's `Usage` row to its `Spend`, or subtracts it."""
    prompt = f"{row}.input_tokens + {row}.cache_read_tokens + {row}.cache_write_tokens"
    cases = " ".join(f"WHEN {prompt} > {step} THEN {step + 1}" for step in reversed(PROMPT_STEPS))
    quarter = f"datetime(unixepoch(substr({row}.at, 1, 19)) / {QUARTER_SECONDS} * {QUARTER_SECONDS}, 'unixepoch')"
    tokens = ", ".join(f"{sign}{row}.{name}" for name in SUMMED)
    sums = ", ".join(f"{name} = {name} + excluded.{name}" for name in ("replies", *SUMMED))
    return f"""
        INSERT INTO conversations_spend (thread_id, model, at, prompt, replies, {", ".join(SUMMED)})
        SELECT {row}.thread_id, {row}.model, {quarter}, CASE {cases} ELSE 0 END, {sign}1, {tokens}
        WHERE {row}.counted
        ON CONFLICT ({_KEY}) DO UPDATE SET {sums};"""
