"""A call as it is shown. Its text is masked."""

from collections.abc import Iterable
from dataclasses import dataclass

from conversations.masking import masked, masked_line
from conversations.models import Call, Outcome
from retrieval import threads
from retrieval.search.commands import signatures, steps
from retrieval.search.highlights import Highlighter

LINE_WIDTH = 200
MAX_SCANNED_CHARACTERS = 20_000
MAX_SCANNED_LINES = 100
MIN_TERMS = 2  # of the query, in a line of output that is worth showing


@dataclass(frozen=True)
class CommandRun:
    thread_id: str
    event: int
    at: str | None
    tool: str
    command: str  # whole; empty if the tool is no shell
    path: str  # the first that it named, if the tool is no shell
    directory: str
    outcome: str
    duration_ms: int | None
    error: str | None  # the first line that complains, if it failed
    output: str | None  # the line that matches the query best, if it worked and one does


def describe(call: Call, highlight: Highlighter | None = None) -> CommandRun:
    event = call.event
    touch = None if call.is_shell else event.touches.order_by("pk").first()
    return CommandRun(
        thread_id=event.thread.uid,
        event=event.number,
        at=threads.iso(event.at),
        tool=masked_line(event.tool, LINE_WIDTH),
        command=masked(call.command),
        path=masked_line(touch.path, LINE_WIDTH) if touch else "",
        directory=masked_line(call.directory, LINE_WIDTH),
        outcome=call.outcome,
        duration_ms=call.duration_ms,
        error=_first_complaint(call) if call.outcome == Outcome.FAILED else None,
        output=_matching_line(call, highlight) if highlight and call.outcome == Outcome.WORKED else None,
    )


def identity(call: Call) -> tuple[str, str] | int:
    """Is equal for the runs of one command in one directory."""
    return (steps.essence(call.command), call.directory) if call.is_shell else call.pk


def best_of(calls: Iterable[Call]) -> Call:
    """The latest run that worked, or else the latest."""

    def merit(call: Call) -> tuple[bool, float, int]:
        return call.outcome == Outcome.WORKED, timestamp(call), call.pk

    return max(calls, key=merit)


def timestamp(call: Call) -> float:
    return call.event.at.timestamp() if call.event.at else 0


def _first_complaint(call: Call) -> str | None:
    lines = signatures.lines_of(_masked_output(call))
    if not lines:
        return None
    # If no line complains, the last is the nearest to where the command stopped.
    line = lines[0] if signatures.COMPLAINT.search(lines[0].text) else lines[-1]
    return masked_line(line.text, LINE_WIDTH)


def _matching_line(call: Call, highlight: Highlighter) -> str | None:
    lines = [line[:LINE_WIDTH] for line in _masked_output(call).splitlines()[-MAX_SCANNED_LINES:]]
    terms = {line: len({span.term for span in highlight.spans(line)}) for line in lines}
    best = max(terms, key=terms.__getitem__, default="")
    return best.strip() if terms.get(best, 0) >= MIN_TERMS else None


def _masked_output(call: Call) -> str:
    """It is masked before it is cut into lines, since a secret may span several."""
    return "\n".join(masked(event.text, 0, MAX_SCANNED_CHARACTERS) for event in call.outputs())
