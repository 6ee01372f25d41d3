"""The one door by which transcript text leaves the archive: secrets are masked, and control characters disarmed.

Text must be cut here and highlighted afterwards, since half a key, or a value without its name, is not recognised.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from conversations.masking.finding import secrets_in
from conversations.masking.vendors import KEY_PREFIX

__all__ = [
    "KEY_PREFIX",
    "MASK",
    "is_revealing",
    "masked",
    "masked_line",
    "printable",
    "revealing",
    "unmasked_excerpt",
    "unmasked_head",
]

MASK = "[masked]"
_TELLING_START = 8  # characters of a secret by which a copy of it is known
# Whatever can move a terminal's cursor or turn text around.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_revealing = ContextVar("revealing", default=False)


@contextmanager
def revealing(enabled: bool) -> Iterator[None]:
    """Only the command line's `--reveal` may use this."""
    token = _revealing.set(enabled)
    try:
        yield
    finally:
        _revealing.reset(token)


def is_revealing() -> bool:
    return _revealing.get()


def masked(text: str, start: int = 0, end: int | None = None) -> str:
    """A text, or a slice of it. A secret that reaches into the slice from outside is masked too."""
    end = len(text) if end is None else min(end, len(text))
    if _revealing.get():
        return printable(text[start:end])
    pieces = []
    position = start
    for secret_start, secret_end in secrets_in(text, start, end):
        pieces += [text[position:secret_start], MASK]
        position = secret_end
    return printable("".join([*pieces, text[position:end]]))


def masked_line(text: str, width: int) -> str:
    """`masked`, on one line of at most `width` characters."""
    line = " ".join(masked(text, 0, 4 * width).split())
    return line if len(line) <= width and len(text) <= 4 * width else line[: width - 1].rstrip() + "…"


def unmasked_head(text: str, length: int) -> str:
    """Cuts a text that will be stored and masked later, stopping short of a secret that the cut would halve."""
    if len(text) <= length:
        return text
    halved = (start for start, _ in secrets_in(text, length, length + 1))
    return text[: next(halved, length)]


def unmasked_excerpt(excerpt: str, source: str) -> str:
    """Cuts a text that was made from another, short of any secret that only the other's wording gives away."""
    for start, end in secrets_in(source, 0, len(source)):
        opening = source[start:end].strip()[:_TELLING_START]
        place = excerpt.find(opening)
        while place >= 0 and any(secrets_in(excerpt, place, place + 1)):
            place = excerpt.find(opening, place + len(opening) + 1)
        if place >= 0:
            excerpt = excerpt[:place]
    return excerpt


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))
