"""What the rules share.

Every rule must stay linear on hostile text. So a repeat is bounded, or else what it reads is never read again: it
belongs to a match that cannot fail after it, or a look-behind lets it start only once in a run.
"""

import re
from collections.abc import Iterator
from functools import cache

Span = tuple[int, int]

QUOTE = r"""(?:\\{0,7}["'`])"""  # JSON inside a string escapes its quotes, once more at each level.
LINE_END = r"(?:\r?\n|(?:\\r)?\\{1,4}n)"
LINE_NUMBER = r"(?:[ ]{0,8}\d{1,7}[→\t:|-])"  # as a tool that reads a file prints it


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Patterns are compiled on first use, since most commands need few of them."""
    return re.compile(pattern, re.ASCII | re.MULTILINE)


def places_of(needle: str, text: str, start: int = 0, end: int | None = None) -> Iterator[int]:
    place = text.find(needle, start, end)
    while place >= 0:
        yield place
        place = text.find(needle, place + len(needle), end)
