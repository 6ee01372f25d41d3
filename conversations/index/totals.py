"""Keeps `Spend` equal to the sums of the counted `Usage` rows. Triggers do it, so that no writer can forget to."""

from django.db import connection

TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
# The sizes of prompt above which some model is dearer. Stats go back to `Usage` for a model with another.
PROMPT_STEPS = (32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000)

_KEY = "thread_id, model, coalesce(at, ''), prompt"
_PROMPT = "{row}.input_tokens + {row}.cache_read_tokens + {row}.cache_write_tokens"
_STEP = f"CASE {' '.join(f'WHEN {_PROMPT} > {step} THEN {step + 1}' for step in PROMPT_STEPS[::-1])} ELSE 0 END"
# Every time zone, and every price that depends on the time of day, changes on a quarter of an hour.
_QUARTER = "datetime(unixepoch(substr({row}.at, 1, 19)) / 900 * 900, 'unixepoch')"
_CHANGE = f"""
    INSERT INTO conversations_spend (thread_id, model, at, prompt, replies, {", ".join(TOKENS)})
    SELECT {{row}}.thread_id, {{row}}.model, {_QUARTER}, {_STEP}, {{sign}}1,
        {", ".join(f"{{sign}}{{row}}.{name}" for name in TOKENS)} WHERE {{row}}.counted
    ON CONFLICT ({_KEY}) DO UPDATE SET
        {", ".join(f"{name} = {name} + excluded.{name}" for name in ("replies", *TOKENS))};"""


def create() -> None:
    add = _CHANGE.format(row="new", sign="+")
    take = _CHANGE.format(row="old", sign="-")
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE UNIQUE INDEX spend_once ON conversations_spend ({_KEY})")
        for change, body in (("INSERT", add), ("UPDATE", take + add), ("DELETE", take)):
            cursor.execute(f"CREATE TRIGGER spend_{change} AFTER {change} ON conversations_usage BEGIN {body} END")
