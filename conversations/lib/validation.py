"""Checks text that a person or an agent offers for the journal. Nothing is cut or mended: it is taken or refused."""

import re

from conversations.lib.errors import UsageError

MAX_PATH = 1000
NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def text(name: str, value: str, limit: int) -> str:
    if len(value) > limit:
        raise UsageError(f"{name} has {len(value):,} characters, and the limit is {limit:,}. Nothing was stored.")
    if NOT_TEXT.search(value):
        raise UsageError(f"{name} is not text: it holds a NUL or bytes that are not UTF-8. Nothing was stored.")
    return value.replace("\r\n", "\n").strip()


def line(name: str, value: str, limit: int, *, required: bool = False) -> str:
    if not (words := text(name, value, limit).split()) and required:
        raise UsageError(f"{name} is required. Nothing was stored.")
    return " ".join(words)


def path(name: str, value: str) -> str:
    """Every space in it counts."""
    line(name, value, MAX_PATH, required=True)
    return value
