"""Forgetting in the journal: notes, memory and whatever else was written about a thread go with it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from conversations import journal
from conversations.journal.tombstones import LOCAL, SUBJECTS, TRAVELLING, Forgotten, is_about
from conversations.truth import lines
from conversations.truth.store import Truth

ERASED = "erased"  # Such an entry keeps its id, so a merge takes it to be held already.
NEVER_ERASED = (*TRAVELLING, *LOCAL, "source")
NOT_PROSE = (
    *SUBJECTS,
    "conflict",
    "stream",
    "commitment",
    "citation",
    "sha256",
    "kind",
    "state",
    "action",
    "relation",
    "created_at",
    "start",
    "end",
    "episodes",
    "due",
)


def cleaned(entry: journal.JournalEntry, forgotten: Forgotten) -> journal.JournalEntry:
    if entry.kind in NEVER_ERASED:
        return entry
    if is_about(entry, forgotten.threads) or is_about(entry, forgotten.written):
        return replace(entry, kind=ERASED, body={})
    body = _with_prose(entry.body, lambda text: forgotten.blanked(text.encode()).decode(errors="replace"))
    return replace(entry, body=body)


def cleaned_line(line: bytes, forgotten: Forgotten) -> bytes:
    if not lines.is_intact(line) or (fields := lines.decode_fields(line)).get("type") != "entry":
        return line
    entry = journal.JournalEntry.of(fields)
    return line if (clean := cleaned(entry, forgotten)) == entry else lines.encode(fields | vars(clean))


def prose(truths: Iterable[Truth]) -> set[str]:
    """Every string of their journals that scrubbing may change."""
    found: set[str] = set()

    def note(text: str) -> str:
        found.add(text)
        return text

    for truth in truths:
        with suppress(OSError):  # A backup that cannot be read is named by the sweep.
            for entry in journal.entries(truth):
                if entry.kind not in NEVER_ERASED:
                    _with_prose(entry.body, note)
    return found


def _with_prose(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: item if name in NOT_PROSE else _with_prose(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_prose(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
