"""Runs the rules over as much of a text as can bear on one slice of it."""

from conversations.masking import assignments, blocks, contexts, vendors
from conversations.masking.patterns import Span

# But for blocks, no rule needs to see further back than this from the run of non-spaces that holds a secret.
REACH_BACK = 400
SHORTEST = 8  # `pwd=abc1`


def secrets_in(text: str, start: int, end: int) -> list[Span]:
    """The secrets that lie in a slice or reach into it, in order and without overlaps."""
    if len(text) < SHORTEST:
        return []
    run_start = max(0, _space_before(text, start))
    run_end = _space_after(text, end)
    low = max(0, run_start - REACH_BACK)
    window = text[low : run_end + assignments.MAX_PHRASE]
    # Some letters grow longer in lower case, which would shift every place after them.
    lower = window.encode("ascii", "replace").lower().decode()
    nearby = [*assignments.find(window, lower[: end - low]), *contexts.find(window, lower)]
    spans = [(low + first, low + last) for first, last in nearby]
    spans += [(run_start + first, run_start + last) for first, last in vendors.find(text[run_start:run_end])]
    spans += blocks.find(text, start, end)
    return _merged([(first, last) for first, last in spans if first < end and last > start])


def _space_before(text: str, place: int) -> int:
    space = text.rfind(" ", 0, place)
    return max(space, text.rfind("\n", space + 1, place))


def _space_after(text: str, place: int) -> int:
    space = text.find(" ", place)
    return space if space >= 0 else len(text)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
