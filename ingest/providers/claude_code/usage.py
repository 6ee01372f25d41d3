"""The tokens of one reply."""

from collections.abc import Iterator
from typing import Any

from conversations.provider import Usage, as_dict, as_int, as_str, dicts

# Steps of a reply that are billed, but are left out of its own counts.
EXTRA_STEPS = ("advisor_message", "compaction")


def reports(reply: str, model: str, usage: dict[str, Any]) -> Iterator[Usage]:
    yield _report(reply, model, usage)
    for position, step in enumerate(dicts(usage.get("iterations"))):
        if step.get("type") in EXTRA_STEPS:
            yield _report(f"{reply}/{position}", as_str(step.get("model")) or model, step)


def _report(reply: str, model: str, counts: dict[str, Any]) -> Usage:
    tiers = as_dict(counts.get("cache_creation"))
    for_an_hour = as_int(tiers.get("ephemeral_1h_input_tokens"))
    for_five_minutes = as_int(tiers.get("ephemeral_5m_input_tokens"))
    return Usage(
        reply,
        None,
        model,
        input=as_int(counts.get("input_tokens")),
        output=as_int(counts.get("output_tokens")),
        cache_read=as_int(counts.get("cache_read_input_tokens")),
        cache_write=as_int(counts.get("cache_creation_input_tokens")) or for_an_hour + for_five_minutes,
        cache_write_1h=for_an_hour,
    )
