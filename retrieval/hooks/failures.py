"""Chooses the earlier fix for a command's error."""

from conversations.lib import clock
from conversations.models import Event
from retrieval.hooks.quotations import Choice, Quotation
from retrieval.hooks.session import Session
from retrieval.search.commands.errors import find_earlier


def choose(output: str, session: Session) -> Choice:
    """The caller holds the index open. Codex does not say whether a command failed, so `output` may hold no error."""
    earlier = find_earlier(output, Event.objects.filter(thread__in=session.other_threads()))
    if not (earlier and earlier.fix):
        return Choice(reason="No such error was met and mended before.")
    lines = [
        earlier.line,
        *(f"Then edited: {edit.path}" for edit in earlier.fix.edits),
        *(f"Then ran: {run.command}" for run in earlier.fix.commands),
        f"Then this worked: {earlier.fix.worked.command}",
    ]
    quotation = Quotation(
        text="\n".join(lines),
        reason=f"The error is the same, with a confidence of {earlier.confidence}.",
        thread_id=earlier.run.thread_id,
        event=earlier.run.event,
        at=clock.parse(earlier.run.at) if earlier.run.at else None,
        label="The same error, and its fix",
    )
    return Choice([quotation])
