"""Turns the journal's verdicts on suggestions into rows. The last verdict on a suggestion stands."""

from conversations.index.projecting import Projector
from conversations.journal import JournalEntry
from conversations.models.memory import SuggestionVerdict
from conversations.provider import as_str

ENTRY_KIND = "suggestion"
OPEN = "open"
ACCEPTED = "accepted"
DISMISSED = "dismissed"


def _suggestion_of(entry: JournalEntry) -> str:
    return as_str(entry.body.get("suggestion"))


def _rows(suggestion_id: str, entries: list[JournalEntry]) -> list[SuggestionVerdict]:
    body = entries[-1].body
    state = as_str(body.get("state"))
    fingerprints = body.get("fingerprints")
    if state not in (ACCEPTED, DISMISSED) or not isinstance(fingerprints, list):
        return []
    verdict = SuggestionVerdict(
        suggestion_id=suggestion_id,
        project=as_str(body.get("project")),
        state=state,
        fingerprints=[as_str(fingerprint) for fingerprint in fingerprints],
        memory_id=as_str(body.get("memory")),
    )
    return [verdict]


PROJECTOR = Projector((ENTRY_KIND,), subject_of=_suggestion_of, rows_of=_rows)
