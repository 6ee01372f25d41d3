"""Finds where an error happened before, and what put it right."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet

from conversations.index import fulltext
from conversations.masking import masked, masked_line
from conversations.models import Call, Event, Outcome, addresses
from conversations.models.fields import among
from retrieval.search import postings
from retrieval.search.commands import fixes, runs, signatures, steps
from retrieval.search.commands.fixes import ErrorFix
from retrieval.search.commands.runs import CommandRun
from retrieval.search.commands.signatures import Line

MIN_CONFIDENCE = 0.5
MAX_LINES = 12  # of a long error, half from its start and half from its end
MAX_WORDS = 12  # of a line, for looking it up
MAX_CANDIDATES = 1000
MAX_COMPARED = 20
MAX_FOLLOWED = 5
TELLING_WORDS = 6  # An error with fewer could come from anywhere.
RARE = 3  # outputs. A line that none has weighs little more than one that so few have.
AS_GOOD = 0.95  # of the best confidence


@dataclass(frozen=True)
class EarlierError:
    confidence: float  # from 0.5 to 1, that it is the same error
    line: str  # of the earlier output, masked
    run: CommandRun
    fix: ErrorFix | None  # None if no later run is known to have worked


class Occurrence(NamedTuple):
    confidence: float
    call: Call
    output: Event


def find_earlier(error: str, within: QuerySet[Event] | None = None) -> EarlierError | None:
    """Returns the call whose output is most like an error. Among equals it prefers one that was fixed, and the latest.

    The caller holds `index.reading`. `within` limits the outputs that count, say to a project or to the past.
    """
    earlier = _most_like(telling_lines(error), signatures.lines_of, within)
    if earlier or "\n" in error.strip() or not signatures.COMPLAINT.search(error):
        return earlier
    stretches = signatures.stretches_of(error)
    may_be_flattened = len(stretches) > 1
    return _most_like(_ends(stretches), signatures.as_one_line, within) if may_be_flattened else None


def _most_like(
    wanted: list[Line], read_lines: Callable[[str], list[Line]], within: QuerySet[Event] | None
) -> EarlierError | None:
    holders = {line: _outputs_holding(line) for line in wanted}
    # A line that many outputs have, such as a test runner's summary, does not tell one error from another.
    weights = {line: min(len(line.words), TELLING_WORDS) / math.log(RARE + len(holders[line])) for line in wanted}
    outputs = _candidates(holders, weights, Event.objects.all() if within is None else within)
    found = [Occurrence(_confidence(weights, read_lines(output.text)), call, output) for call, output in outputs]
    best = max((occurrence.confidence for occurrence in found), default=0)
    equals = [occurrence for occurrence in found if occurrence.confidence >= max(MIN_CONFIDENCE, AS_GOOD * best)]
    if not equals:
        return None
    equals.sort(key=lambda occurrence: runs.timestamp(occurrence.call), reverse=True)
    for occurrence in equals[:MAX_FOLLOWED]:
        if fix := fixes.after(occurrence.call, max(wanted, key=weights.__getitem__)):
            return _described(occurrence, weights, fix)
    return _described(equals[0], weights, None)


def telling_lines(error: str) -> list[Line]:
    return _ends(signatures.lines_of(error))


def _ends(lines: list[Line]) -> list[Line]:
    return lines if len(lines) <= MAX_LINES else lines[: MAX_LINES // 2] + lines[-MAX_LINES // 2 :]


def _candidates(
    holders: dict[Line, list[int]], weights: dict[Line, float], within: QuerySet[Event]
) -> list[tuple[Call, Event]]:
    """The outputs that hold the most of the rarer lines, each with the call that began its run."""
    votes: Counter[int] = Counter()
    for line, outputs in holders.items():
        votes.update(dict.fromkeys(outputs, round(100 * weights[line])))
    leading = [key for key, _ in votes.most_common(MAX_CANDIDATES)]
    allowed = within.filter(pk__in=among(leading)).values("pk")
    calls = Call.objects.filter(result__in=allowed).select_related("continues")
    began = {call.result_id or 0: call.continues or call for call in calls}
    # A file that was merely read may quote an error, and a pipe may hide that a command failed.
    keys = [key for key, call in began.items() if call.outcome == Outcome.FAILED or steps.of(call.command)]
    keys.sort(key=lambda key: (votes[key], began[key].outcome == Outcome.FAILED, key), reverse=True)
    return [(began[key], output) for key, output in Event.objects.in_bulk(keys[:MAX_COMPARED]).items()]


def _outputs_holding(line: Line) -> list[int]:
    """If no output has all of the line's words, one with either half of them will do: a name in it may differ."""
    words = [f'"{word}"' for word in dict.fromkeys(line.words)][:MAX_WORDS]
    found = postings.matching(" ".join(words), [fulltext.TOOL_IO])
    if not len(found) and len(words) >= TELLING_WORDS:
        middle = len(words) // 2
        found = postings.matching(f"({' '.join(words[:middle])}) OR ({' '.join(words[middle:])})", [fulltext.TOOL_IO])
    results = found.compress(addresses.kind_of(found) == addresses.KIND_CODES["tool_result"])
    keys: list[int] = np.unique(addresses.event_of(results)).tolist()
    return keys


def _confidence(weights: dict[Line, float], lines: list[Line]) -> float:
    """The share of the error that the output has, and less if the error says little."""
    words = sum(len(line.words) for line in weights)
    shared = sum(weight * signatures.likeness(line, lines) for line, weight in weights.items())
    return shared / sum(weights.values()) * math.sqrt(min(1, words / TELLING_WORDS))


def _described(occurrence: Occurrence, weights: dict[Line, float], fix: ErrorFix | None) -> EarlierError:
    lines = signatures.lines_of(masked(occurrence.output.text, 0, signatures.MAX_TEXT_CHARACTERS))

    def worth(line: Line) -> float:
        return max(weight * signatures.likeness(wanted, [line]) for wanted, weight in weights.items())

    text = max(lines, key=worth).text if lines else ""
    run = runs.describe(occurrence.call)
    return EarlierError(round(occurrence.confidence, 2), masked_line(text, runs.LINE_WIDTH), run, fix)
