"""What must leave a remote, and what is still there. Each machine removes only its own objects."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

from conversations.journal import JournalEntry
from conversations.journal.tombstones import ARRIVED, RELATIVES, SCRUB, TRAVELLING, Forgotten, decisions
from conversations.lib import home
from conversations.lib.command import counted
from ops.forgetting import journals, secrets
from ops.sync.catalog import Catalog
from ops.sync.reading import RemoteTruth


@dataclass(frozen=True)
class Forgets:
    here: Forgotten
    # What some machine has forgotten for all. It is never sent, even if this machine has undone that.
    everywhere: Forgotten
    due: Forgotten  # the same, less what is in its grace period here
    stamp: str  # changes with every decision
    scrubs: str  # changes with every scrub, and is the same on machines that know the same ones

    @classmethod
    def now(cls) -> "Forgets":
        entries = decisions(home.truth())
        here = Forgotten.by(entries)
        shared = [entry for entry in entries if entry.kind in (*TRAVELLING, RELATIVES)]
        everywhere = Forgotten.by([replace(entry, body=entry.body | {ARRIVED: False}) for entry in shared])
        due = replace(everywhere, threads=everywhere.threads - here.hidden, written=everywhere.written - here.hidden)
        return cls(here, everywhere, due, _digest(entries), _digest(entry for entry in entries if entry.kind == SCRUB))

    def withholds(self, name: str) -> bool:
        return self.here.conceals(name) or self.everywhere.has_log(name)

    def is_unscrubbed(self, truth: RemoteTruth, name: str) -> bool:
        return any(self.due.blanked(data) != data for data in secrets.records(truth, name))

    def remaining_with(self, catalog: Catalog, entries: list[JournalEntry], *, is_own: bool) -> str | None:
        """Says what one machine's objects still hold of what has been forgotten."""
        logs = sum(map(self.everywhere.has_log, catalog.logs()))
        items = sum(journals.cleaned(entry, self.everywhere) != entry for entry in entries)
        held = [
            counted(count, f"forgotten {noun}") for count, noun in ((logs, "log"), (items, "journal item")) if count
        ]
        if self.scrubs != catalog.scrubs and self.scrubs and catalog.files:
            held.append("any scrubbed text")
        if not held:
            return None
        what = " and ".join(held)
        if is_own:
            return f"{what} in this machine's objects on the remote (a sync removes that after any grace period)"
        return (
            f"{what} in the objects of {catalog} on the remote (it removes that when it syncs, after any grace "
            f"period; if it is gone for good, run `threadark sync --retire {catalog.machine}`)"
        )


def _digest(entries: Iterable[JournalEntry]) -> str:
    ids = sorted(entry.id for entry in entries)
    return hashlib.sha256("".join(ids).encode()).hexdigest()[:16] if ids else ""
