"""Spells an argument in a hint as its reader would give it: `--page 2` at a shell, and `page=2` to a tool."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_are_flags = ContextVar("hints_are_flags", default=False)


@contextmanager
def as_flags(enabled: bool) -> Iterator[None]:
    token = _are_flags.set(enabled)
    try:
        yield
    finally:
        _are_flags.reset(token)


def argument(name: str, value: object = None) -> str:
    if _are_flags.get():
        flag = f"--{name.replace('_', '-')}"
        return flag if value is None else f"{flag} {value}"
    return name if value is None else f"{name}={value}"
