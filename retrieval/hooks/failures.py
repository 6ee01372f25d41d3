"""Chooses the earlier fix for a command's error."""

from conversations.lib import clock
from conversations.masking import masked, masked_line
from conversations.models import Event, Outcome
from retrieval.hooks import symptoms
from retrieval.hooks.quotations import Choice, Quotation
from retrieval.hooks.session import Session
from retrieval.search.commands import signatures, steps
from retrieval.search.commands.errors import EarlierError, find_earlier
from retrieval.search.commands.fixes import ErrorFix, FixEdit
from retrieval.search.commands.runs import CommandRun
from retrieval.search.commands.signatures import Line

# The longest story that these allow must fit the hook's budget, or none of it is told.
MAX_EDITS = 3
MAX_COMMANDS = 2
MAX_CHANGED_LINES = 3
COMMAND_WIDTH = 110
WIDTH = 75  # of a path, or of a changed line
MAX_EDIT_CHARACTERS = 2000


def choose(output: str, session: Session) -> Choice:
    """The caller holds the index open. Codex does not say whether a command failed, so `output` may hold no error."""
    lines = symptoms.of(output)
    if not lines:
        return Choice(reason="The output has no error, or only one that anything could cause.")
    within = Event.objects.filter(thread__in=session.other_threads())
    earlier = find_earlier("\n".join(line.text for line in lines), within)
    if not (earlier and _is_same_error(earlier, lines)):
        return Choice(reason="No other session of this project met this error.")
    if not (earlier.fix and _changed_something(earlier.run, earlier.fix)):
        return Choice(reason="This error was met before, but nothing is known to have mended it.")
    if symptoms.is_harmless(_shared_line(earlier), within):
        return Choice(reason="What it shares with an earlier failure is also printed by commands that work.")
    quotation = Quotation(
        text=_story(earlier, earlier.fix),
        reason=f"The error is the same, with a confidence of {earlier.confidence}.",
        thread_id=earlier.run.thread_id,
        event=earlier.run.event,
        at=clock.parse(earlier.run.at) if earlier.run.at else None,
        label="The same error, and its fix",
    )
    return Choice([quotation])


def _is_same_error(earlier: EarlierError, lines: list[Line]) -> bool:
    if earlier.run.outcome != Outcome.FAILED or not earlier.run.command:
        return False
    shared = _shared_line(earlier)
    return bool(shared.words and symptoms.of(shared.text)) and symptoms.is_among(shared, lines)


def _shared_line(earlier: EarlierError) -> Line:
    words = signatures.lasting_words(earlier.line)
    was_cut = earlier.line.endswith("…")  # perhaps inside a word
    return Line(earlier.line, words[:-1] if was_cut else words)


def _changed_something(failure: CommandRun, fix: ErrorFix) -> bool:
    """The same command that works at a second try was lucky, or was mended out of sight."""
    is_other_command = steps.essence(fix.worked.command) != steps.essence(failure.command)
    return is_other_command or bool(_edits_before_retry(fix) or fix.commands)


def _edits_before_retry(fix: ErrorFix) -> list[FixEdit]:
    return [edit for edit in fix.edits if edit.event != fix.worked.event]


def _story(earlier: EarlierError, fix: ErrorFix) -> str:
    failure = earlier.run
    lines = [f"Failed: {_command(failure)}", f"With: {earlier.line}"]
    edits = _edits_before_retry(fix)
    for edit in edits[:MAX_EDITS]:
        path = masked_line(edit.path.removeprefix(f"{failure.directory}/"), WIDTH)
        lines.append(f"Edited, at event {edit.event}: {path}")
    if len(edits) == 1:
        lines += _changed_lines(failure.thread_id, edits[0])
    elif len(edits) > MAX_EDITS:
        lines.append("Other files were edited too.")
    others = list(dict.fromkeys(map(_command, fix.commands)))
    lines += [f"Ran: {command}" for command in others[-MAX_COMMANDS:]]
    lines.append(f"Then this worked, at event {fix.worked.event}: {_command(fix.worked)}")
    return "\n".join(lines)


def _command(run: CommandRun) -> str:
    return masked_line(run.command, COMMAND_WIDTH)


def _changed_lines(thread_id: str, edit: FixEdit) -> list[str]:
    """Returns the lines that an edit removed and added, if they are few. A part of them would mislead."""
    event = Event.objects.filter(thread__uid=thread_id, number=edit.event).first()
    if event is None or len(event.text) > MAX_EDIT_CHARACTERS:
        return []
    changed = [line for line in masked(event.text).splitlines() if line.startswith(("+", "-"))]
    return [masked_line(line, WIDTH) for line in changed] if len(changed) <= MAX_CHANGED_LINES else []
