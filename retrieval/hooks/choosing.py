"""Decides what to say to one call of a hook: only of its project, only what is new, and only what fits."""

from conversations import index
from conversations.lib.errors import NotFoundError
from conversations.projects import catalog
from retrieval import threads
from retrieval.hooks import brief, failures, prompts, recap, session
from retrieval.hooks.harnesses import HookCall, Moment
from retrieval.hooks.quotations import ANSWER_CHARACTERS, BRIEF_CHARACTERS, Choice, fitted
from retrieval.hooks.session import Session


def choose(call: HookCall) -> Choice:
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
    budget = ANSWER_CHARACTERS if call.is_lookup else BRIEF_CHARACTERS
    return Choice(fitted(unsaid, budget), choice.reason or "It was said before, or is too long.")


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
