"""Each machine's journal on a remote: the entries that no machine had sent before it, as one journal file.

This archive's own files would not do. They repeat what was merged in, and `forget --here` erases from them.
"""

import io
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from conversations import journal
from conversations.journal import JournalEntry
from conversations.journal.tombstones import LOCAL, RELATIVES, Forgotten, is_about
from conversations.truth import lines
from conversations.truth.writer import now
from ops.forgetting import journals
from ops.sync.catalog import Catalog
from ops.sync.forgetting import Forgets
from ops.sync.objects import BadObjectError, Objects


@dataclass(frozen=True)
class RemoteJournal:
    text: bytes
    entries: list[JournalEntry]
    is_whole: bool

    @classmethod
    def of(cls, catalog: Catalog, objects: Objects) -> "RemoteJournal":
        """Entries stand alone, so those on either side of a bad object still count."""
        parts = []
        for piece in catalog.journal.pieces:
            with suppress(BadObjectError):
                parts.append(objects.read(piece, keep=True))
        text = b"".join(parts)
        found = (lines.decode_fields(line) for line in io.BytesIO(text) if lines.is_intact(line))
        entries = [JournalEntry.of(fields) for fields in found if fields.get("type") == "entry"]
        return cls(text, entries, len(parts) == len(catalog.journal.pieces))

    def with_changes(self, new: list[JournalEntry], forgotten: Forgotten) -> bytes:
        if not self.is_whole:
            return _append([journals.cleaned(entry, forgotten) for entry in self.entries] + new, 0)
        kept = [journals.cleaned_line(line, forgotten) for line in io.BytesIO(self.text)]
        return b"".join(kept) + _append(new, len(kept))


def unsent(
    own: Catalog, sent: Iterable[JournalEntry], inherited: list[JournalEntry], forgets: Forgets
) -> list[JournalEntry]:
    """`inherited` are the entries of a machine that is being retired, which this one may have erased for itself."""
    held = {entry.id for entry in sent}
    forgotten = forgets.everywhere.threads | forgets.everywhere.written
    found = []
    for entry in [*journal.own_entries(), *inherited]:
        if entry.id in held or entry.kind == journals.ERASED:
            continue
        if entry.kind in LOCAL and not entry.body.get("titles"):
            continue
        if entry.kind not in journals.NEVER_ERASED and is_about(entry, forgotten):
            continue
        held.add(entry.id)
        found.append(_only_titles(entry, own) if entry.kind in LOCAL else journals.cleaned(entry, forgets.everywhere))
    return found


def _only_titles(entry: JournalEntry, own: Catalog) -> JournalEntry:
    """A local entry stays here. Others need only know what it blanked, so as not to take that for a revision."""
    return replace(entry, kind=RELATIVES, body={"titles": entry.body["titles"], "writer": own.machine[:12]})


def _append(entries: list[JournalEntry], lines_before: int) -> bytes:
    if not entries:
        return b""
    rows = [{"type": "entry", **vars(entry)} for entry in entries]
    rows.append({"type": "commit", "at": now(), "modified": now()})
    return b"".join(lines.encode({"n": number, **row}) for number, row in enumerate(rows, lines_before + 1))
