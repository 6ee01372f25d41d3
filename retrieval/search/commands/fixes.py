"""What followed a failure, up to the next run that worked."""

from dataclasses import dataclass

from conversations.masking import masked_line
from conversations.models import CHANGES, Call, Outcome, Touch
from retrieval.search.commands import runs, signatures, steps
from retrieval.search.commands.runs import CommandRun
from retrieval.search.commands.signatures import Line

MAX_CALLS = 60  # A run that works later than this says little about the failure.
MAX_EDITS = 10
MAX_COMMANDS = 3
SAME_LINE = 0.9


@dataclass(frozen=True)
class FixEdit:
    event: int
    path: str


@dataclass(frozen=True)
class ErrorFix:
    edits: list[FixEdit]  # the first edit of each file
    commands: list[CommandRun]  # the last others that worked meanwhile, such as an install
    worked: CommandRun


def after(failure: Call, error: Line) -> ErrorFix | None:
    """A retry has worked only if its output no longer has the line `error`."""
    later = Call.objects.in_thread(failure.event.thread).filter(pk__gt=failure.pk, continues=None)
    between: list[Call] = []
    for call in later.select_related("event")[:MAX_CALLS]:
        if call.outcome != Outcome.WORKED:
            continue
        if not _is_retry(call, failure):
            between.append(call)
        elif not _shows(call, error):
            commands = [other for other in between if steps.of(other.command)][-MAX_COMMANDS:]
            return ErrorFix(_edits([*between, call]), list(map(runs.describe, commands)), runs.describe(call))
    return None


def _is_retry(call: Call, failure: Call) -> bool:
    if failure.is_shell:
        return call.is_shell and steps.is_retry(call.command, failure.command)
    return call.event.tool == failure.event.tool and _paths(call) == _paths(failure)


def _paths(call: Call) -> set[str]:
    return set(call.event.touches.values_list("path", flat=True))


def _shows(call: Call, error: Line) -> bool:
    outputs = (signatures.lines_of(output.text) for output in call.outputs())
    return any(signatures.likeness(error, lines) >= SAME_LINE for lines in outputs)


def _edits(calls: list[Call]) -> list[FixEdit]:
    touches = Touch.objects.filter(event__in=[call.pk for call in calls], operation__in=CHANGES)
    first_edits: dict[str, int] = {}
    for path, number in touches.order_by("event", "pk").values_list("path", "event__number"):
        first_edits.setdefault(path, number)
    return [FixEdit(number, masked_line(path, runs.LINE_WIDTH)) for path, number in first_edits.items()][:MAX_EDITS]
