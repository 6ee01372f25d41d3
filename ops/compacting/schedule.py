"""Whether the owner has agreed to compact every night, and when a conversation counts as idle."""

from conversations.lib import config
from conversations.lib.errors import ArchiveError

DEFAULT_IDLE_DAYS = 14
MAX_IDLE_DAYS = 100_000


def is_nightly() -> bool:
    value = config.section("compact").get("nightly", False)
    if not isinstance(value, bool):
        raise ArchiveError(f"In {config.path()}, nightly under [compact] must be true or false.")
    return value


def set_nightly(*, is_on: bool) -> None:
    config.put("compact", "nightly", lambda: is_on)


def idle_days() -> float:
    return config.number("compact", "idle_days", DEFAULT_IDLE_DAYS)


def set_idle_days(days: float) -> None:
    config.put("compact", "idle_days", lambda: days)
