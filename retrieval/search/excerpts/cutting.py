"""Cuts text into excerpts that can be read alone: whole sentences and whole lines."""

import re

LONGEST = 380
SHORTEST = 120
# From the best place to cut to the worst. A colon at the end of a line introduces what follows,
# and a backslash continues a command. A pattern is found far sooner if it looks behind after its start.
BREAKS = (
    re.compile(r"\n\n(?<![:\n]\n\n)\n*"),
    re.compile(r"\n(?<![:\n\\]\n)\n*"),
    re.compile(r"(?<=\D[.!?]) +|(?<=[。！？])"),
    re.compile(r"\n+|[;,] "),
    re.compile(" "),
)


def spans(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Returns the start and the end of each excerpt in a stretch of the text."""
    found = []
    while end - start > LONGEST:
        cut = _best_break(text, start + SHORTEST, start + LONGEST)
        found.append((start, cut))
        start = cut
    return [*found, (start, end)]


def _best_break(text: str, earliest: int, latest: int) -> int:
    for pattern in BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest


def whole_lines(text: str, start: int, end: int) -> tuple[int, int]:
    """Widens a stretch to the ends of its lines, if those are near."""
    line_start = text.rfind("\n", max(0, start - LONGEST), start)
    line_end = text.find("\n", max(0, end - 1), end + LONGEST)
    return (start if line_start < 0 else line_start + 1, end if line_end < 0 else line_end + 1)
