"""Keeps secrets out of suggestions. On its own a password looks like any word, so it is judged where it was found."""

from conversations.index import fulltext, passages
from conversations.index.arrays import integers
from conversations.masking import MASK, masked
from conversations.models import Event, Thread, addresses
from retrieval.search.highlights import Words
from retrieval.search.query import Term

SAMPLED_PASSAGES = 20  # of each table


def is_only_in_secrets(term: Term) -> bool:
    """Whether every passage in a sample of those that hold the term has it masked."""
    highlighter = Words([term])
    sample = integers(fulltext.matches(term.expression, most=SAMPLED_PASSAGES)).tolist()
    for text in map(_masked_passage, sample):
        if MASK not in text or highlighter.spans(text.replace(MASK, " ")):
            return False
    return True


def _masked_passage(passage: int) -> str:
    key = addresses.event_of(passage)
    if addresses.position_of(key) == addresses.TITLE_POSITION:
        return masked(Thread.objects.get(pk=addresses.thread_of(key)).title)
    event = Event.objects.get(pk=key)
    spans = passages.spans(event.text, event.kind)
    return masked(event.text, *spans[min(addresses.piece_of(passage), len(spans) - 1)])
