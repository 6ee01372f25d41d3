"""Chooses the passages that answer a prompt."""

from retrieval.hooks.quotations import Choice, Quotation
from retrieval.hooks.session import Session
from retrieval.search.excerpts.lookup import best_excerpts
from retrieval.search.request import SearchRequest

MIN_WORDS = 5
MAX_QUERY_CHARACTERS = 500
MIN_COVERAGE = 0.7
MAX_QUOTATIONS = 3


def choose(prompt: str, session: Session) -> Choice:
    """The caller holds the index open."""
    if len(prompt.split()) < MIN_WORDS:
        return Choice(reason="The prompt is too short to search for.")
    allowed = set(session.other_threads().values_list("pk", flat=True))
    request = SearchRequest(query=prompt[:MAX_QUERY_CHARACTERS], project=session.directories[0])
    quotations = [
        Quotation(
            text=excerpt.text,
            reason=f"Its turn has {excerpt.turn_coverage:.0%} of the prompt's words, by weight.",
            thread_id=excerpt.thread.uid,
            event=excerpt.event,
            at=excerpt.at,
            label=excerpt.speaker,
        )
        for excerpt in best_excerpts(request)
        if excerpt.thread.pk in allowed and excerpt.turn_coverage >= MIN_COVERAGE
    ]
    return Choice(list(filter(session.is_new, quotations))[:MAX_QUOTATIONS], "No new passage answers the prompt.")
