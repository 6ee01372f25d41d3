"""Whether search by meaning is on, and which models it uses."""

from dataclasses import dataclass

from conversations.lib import config

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Settings:
    is_on: bool
    model: str
    reranker: str


def switch(*, is_on: bool) -> None:
    """Saves the choice, which every process that makes vectors obeys."""
    config.put("semantic", "enabled", lambda: is_on)


def current() -> Settings:
    return Settings(
        is_on=config.text("semantic", "enabled", "THREADARK_SEMANTIC").lower() not in ("off", "false", "0", "no"),
        model=config.text("semantic", "model", "THREADARK_MODEL", DEFAULT_MODEL),
        reranker=config.text("semantic", "reranker", "THREADARK_RERANKER"),
    )
