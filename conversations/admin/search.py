"""Finds events through the full-text tables, since SQL cannot look inside their compressed text."""

from django.db.models.expressions import RawSQL

from conversations.index import fulltext, tokenizing
from conversations.masking import masked
from conversations.models import Event, addresses

NO_LIMIT = -1
SAMPLED_PASSAGES = 3


def events_with(query: str, limit: int = NO_LIMIT) -> RawSQL:
    """Returns a subquery for the events that have all of the words in one passage."""
    terms = (tokenizing.searchable(term).replace('"', " ") for term in query.split())
    expression = " ".join(f'"{term}"' for term in terms)
    matches = " UNION ALL ".join(
        f"SELECT rowid >> {addresses.EVENT_SHIFT} FROM {table} WHERE {table} MATCH %s" for table in fulltext.TABLES
    )
    return RawSQL(f"{matches} LIMIT %s", [*[expression] * len(fulltext.TABLES), limit])


def is_from_secret(word: str) -> bool:
    """A password on its own looks like any word, so it is judged by whether it is masked where it was found."""
    texts = Event.objects.filter(pk__in=events_with(word, SAMPLED_PASSAGES)).values_list("text", flat=True)
    return any(word in text.lower() and word not in masked(text).lower() for text in texts)
