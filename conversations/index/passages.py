"""Cuts an event's text into the passages that are ranked."""

from conversations.models import addresses

PROSE_KINDS = frozenset({"user", "assistant", "thinking", "summary", "title", "note"})
PROSE_CHARACTERS = 1000  # about what an embedding model reads
TOOL_IO_CHARACTERS = 3000
# Passages overlap, so that any run of this many characters lies whole in one of them.
OVERLAP = 120


def spans(text: str, kind: str) -> list[tuple[int, int]]:
    """Returns the start and the end of each passage."""
    size = PROSE_CHARACTERS if kind in PROSE_KINDS else TOOL_IO_CHARACTERS
    if len(text) <= size:
        return [(0, len(text))]
    size = max(size, 3 * len(text) // addresses.MAX_PIECES + 5 * OVERLAP)
    found = []
    start = 0
    while len(text) - start > size:
        end = _last_break(text, start + size * 2 // 3, start + size)
        found.append((start, end))
        start = _last_break(text, end - OVERLAP * 3 // 2, end - OVERLAP)
    return [*found, (start, len(text))]


def _last_break(text: str, earliest: int, latest: int) -> int:
    for separator in ("\n", ". ", " ", ","):
        if (found := text.rfind(separator, earliest, latest)) >= 0:
            return found + len(separator)
    return latest


def is_worth_a_vector(kind: str, characters: int) -> bool:
    return kind in ("user", "assistant", "summary", "note") and characters >= 12
