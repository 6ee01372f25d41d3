"""Answers one call of a hook. Whatever goes wrong, the harness gets nothing and the log gets the cause."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TextIO

from conversations.keys import vault
from conversations.keys.age import KeyUnavailableError
from conversations.lib import config, home
from conversations.lib.errors import UsageError
from conversations.masking import masked_line
from retrieval.hooks import deadline, log, quotations, session
from retrieval.hooks.harnesses import HARNESSES, MAX_INPUT_CHARACTERS

DEADLINE_MS = 2500  # A command waits a little longer than this for the server.
REASON_WIDTH = 300


def answer(arguments: Sequence[str], standard_input: TextIO) -> str:
    """Returns what to print, which is empty if there is nothing to say. It never raises."""
    vault.stop_asking()
    started = time.monotonic()
    run = log.HookRun(at=datetime.now(UTC).isoformat(timespec="seconds"))
    output = ""
    try:
        output = _answer(arguments, standard_input, run)
    except KeyUnavailableError:
        return ""  # Not even the log can be written.
    except deadline.OutOfTime:
        run.reason = "Gave up at the deadline."
    except Exception as error:
        run.reason = masked_line(str(error) or type(error).__name__, REASON_WIDTH)
    run.milliseconds = round(1000 * (time.monotonic() - started))
    with suppress(OSError, KeyUnavailableError):
        log.append(run)
    return output


def _answer(arguments: Sequence[str], standard_input: TextIO, run: log.HookRun) -> str:
    """Notes in `run` how far it came."""
    if len(arguments) != 1 or arguments[0] not in HARNESSES:
        raise UsageError(f"The one argument must be a harness: {', '.join(HARNESSES)}.")
    harness = HARNESSES[arguments[0]]
    run.harness = harness.name
    seconds = max(1, config.number("hooks", "deadline_ms", DEADLINE_MS)) / 1000
    with deadline.within(seconds):
        call = harness.parse(standard_input.read(MAX_INPUT_CHARACTERS + 1))
    vault.key_of(home.folder())
    run.moment = call.moment
    run.session_id = masked_line(call.session_id, 100)
    if call.is_lookup and not call.text:
        run.reason = "There is no prompt or error to look up."
        return ""

    # Late, because most commands work and loading search is slow. Not timed, because numpy cannot be loaded twice.
    from retrieval.hooks import choosing

    with deadline.within(seconds):
        choice = choosing.choose(call)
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
