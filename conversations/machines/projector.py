"""Turns the journal's entries about machines into rows."""

from collections.abc import Iterator

from conversations.index.projecting import Projector
from conversations.journal import JournalEntry
from conversations.models.machines import ClaimedLog, MachineName
from conversations.provider import as_str, fingerprint
from conversations.truth.layout import machine_label


def _names(writer: str, entries: list[JournalEntry]) -> Iterator[MachineName]:
    if name := as_str(entries[-1].body.get("name")):
        yield MachineName(writer=writer, name=name)


def _claims(subject: str, entries: list[JournalEntry]) -> list[ClaimedLog]:
    """The first certain claim to a log stands, or else the first of the others."""
    claims: dict[int, ClaimedLog] = {}
    for field in ("certain", "likely"):
        for entry in entries:
            machine = machine_label(entry.body)
            names = entry.body.get(field)
            for name in names if machine and isinstance(names, list) else ():
                key = fingerprint(as_str(name))
                claims.setdefault(key, ClaimedLog(log_key=key, machine=machine, is_certain=field == "certain"))
    return list(claims.values())


NAMES = Projector(kinds=(MachineName.KIND,), subject_of=lambda entry: as_str(entry.body.get("writer")), rows_of=_names)
# They are one subject, because two machines may claim one log.
CLAIMS = Projector(kinds=(ClaimedLog.KIND,), subject_of=lambda entry: "", rows_of=_claims)
