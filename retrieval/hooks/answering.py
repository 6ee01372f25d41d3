"""Answers one call of a hook. Whatever goes wrong, the harness gets nothing and the log gets the cause."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TextIO

from conversations import index
from conversations.lib import config
from conversations.lib.errors import NotFoundError, UsageError
from conversations.masking import masked_line
from conversations.projects import catalog
from retrieval import threads
from retrieval.hooks import brief, deadline, failures, log, prompts, quotations, recap, session
from retrieval.hooks.harnesses import HARNESSES, MAX_INPUT_CHARACTERS, HookCall, Moment
from retrieval.hooks.quotations import Choice
from retrieval.hooks.session import Session

DEADLINE_MS = 2500  # A command waits a little longer than this for the server.
REASON_WIDTH = 300


def answer(arguments: Sequence[str], standard_input: TextIO) -> str:
    """Returns what to print, which is empty if there is nothing to say. It never raises."""
    started = time.monotonic()
    run = log.HookRun(at=datetime.now(UTC).isoformat(timespec="seconds"))
    output = ""
    try:
        with deadline.within(max(1, config.number("hooks", "deadline_ms", DEADLINE_MS)) / 1000):
            output = _answer(arguments, standard_input, run)
    except deadline.OutOfTime:
        run.reason = "Gave up at the deadline."
    except Exception as error:
        run.reason = masked_line(str(error) or type(error).__name__, REASON_WIDTH)
    run.milliseconds = round(1000 * (time.monotonic() - started))
    with suppress(OSError):
        log.append(run)
    return output


def _answer(arguments: Sequence[str], standard_input: TextIO, run: log.HookRun) -> str:
    """Notes in `run` how far it came."""
    if len(arguments) != 1 or arguments[0] not in HARNESSES:
        raise UsageError(f"The one argument must be a harness: {', '.join(HARNESSES)}.")
    harness = HARNESSES[arguments[0]]
    run.harness = harness.name
    call = harness.parse(standard_input.read(MAX_INPUT_CHARACTERS + 1))
    run.moment = call.moment
    run.session_id = masked_line(call.session_id, 100)

    choice = _choose(call)
    if not choice.quotations:
        run.reason = choice.reason
        return ""
    context = quotations.framed(choice.quotations)
    session.remember(call.session_id, choice.quotations)
    run.characters = len(context)
    run.injected = [
        log.Injected(quotation.label, quotation.thread_id, quotation.event, quotation.reason)
        for quotation in choice.quotations
    ]
    return harness.answer(call, context)


def _choose(call: HookCall) -> Choice:
    is_lookup = call.moment in (Moment.PROMPT, Moment.COMMAND)
    if is_lookup and not call.text:
        return Choice(reason="There is no prompt or error to look up.")
    with index.reading_at_once() as has_archive:
        if not has_archive:
            raise NotFoundError(threads.EMPTY_ARCHIVE)
        directories = catalog.directories_of(call.directory)
        if not directories:
            return Choice(reason="The archive has nothing of this project.")
        # A compaction empties the context, so what an earlier one gave back is wanted again.
        told = frozenset() if call.moment == Moment.COMPACTION else session.told(call.session_id)
        current = Session(call.session_id, directories, told)
        choice = _candidates(call, current)
    unsaid = list(filter(current.is_new, choice.quotations))
    budget = quotations.ANSWER_CHARACTERS if is_lookup else quotations.BRIEF_CHARACTERS
    return Choice(quotations.fitted(unsaid, budget), choice.reason or "It was said before.")


def _candidates(call: HookCall, current: Session) -> Choice:
    match call.moment:
        case Moment.START:
            return brief.choose(current)
        case Moment.COMPACTION:
            return recap.choose(current)
        case Moment.PROMPT:
            return prompts.choose(call.text, current)
        case Moment.COMMAND:
            return failures.choose(call.text, current)
