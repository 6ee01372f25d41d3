"""Makes the vectors that are missing, for the newest prose first. It takes no lock that ingest or search needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from conversations import index
from conversations.index import passages
from conversations.index.arrays import integers
from conversations.lib import home
from conversations.lib.command import Progress
from conversations.lib.errors import ArchiveError
from conversations.models import Event, Passage, Thread, addresses
from conversations.models.journal import JournalPassage
from conversations.provider import fingerprint
from retrieval.semantic import encoders, settings, vectors

CHUNK = 128  # passages between saves
DIGESTS = """
    SELECT CAST(group_concat(digest) AS BLOB) FROM (
        SELECT DISTINCT digest FROM conversations_passage
        UNION ALL SELECT DISTINCT digest FROM conversations_journalpassage AS written
        WHERE digest NOT NULL AND NOT EXISTS (SELECT 1 FROM conversations_passage WHERE digest = written.digest))"""


@dataclass
class State:
    model: str
    is_on: bool
    embedded: int = 0
    pending: int = 0
    fault: str = ""  # why search cannot use the vectors that there are

    def as_json(self) -> dict[str, object]:
        is_active = self.is_on and self.embedded > 0 and not self.fault
        return {
            "active": is_active,
            "model": self.model,
            "embedded": self.embedded,
            "pending": self.pending,
            "note": str(self),
        }

    def __str__(self) -> str:
        if not self.is_on:
            return "Search by meaning is turned off, so search works on keywords."
        if self.fault:
            return "Search by meaning is not available, so search works on keywords."
        if not self.embedded:
            return "Search works on keywords. `threadark embed` adds search by meaning, and downloads its model once."
        rest = f"; `threadark embed` does the other {self.pending:,}" if self.pending else ""
        return f"Search by meaning covers {self.embedded:,} passages, with {self.model}{rest}."


def state() -> State:
    """The caller holds `index.reading`."""
    chosen = settings.current()
    found = State(chosen.model, chosen.is_on)
    if not chosen.is_on:
        return found
    wanted = wanted_digests()
    if vectors.path_of(chosen.model).exists():
        try:
            with vectors.opened(chosen.model) as store:
                found.embedded = len(np.intersect1d(wanted, store.digests(), assume_unique=True))
            encoders.check(chosen.model)
        except ArchiveError as error:
            found.fault = str(error)
    found.pending = len(wanted) - found.embedded
    return found


def wanted_digests() -> NDArray[np.int64]:
    """Returns the hash of each text that is worth a vector, once. The caller holds `index.reading`."""
    return integers(connection.connection.execute(DIGESTS).fetchone()[0])


def embed(*, progress: Progress = lambda done, total: None, on_wait: Callable[[], None] | None = None) -> int:
    """Returns how many passages it embedded."""
    chosen = settings.current()
    with index.reading() as has_archive:
        if not (chosen.is_on and has_archive):
            return 0
        embeddable = JournalPassage.objects.values_list("digest", "embedded_text")
        journal_texts = {digest: text for digest, text in embeddable if digest is not None}
    with home.exclusive("embed.lock", on_wait):
        held = set()
        if vectors.path_of(chosen.model).exists():
            with vectors.opened(chosen.model) as store:
                held = set(store.digests().tolist())
        missing = _missing(held)
        from_journal = [digest for digest in journal_texts if digest not in held]
        if chosen.reranker:
            encoders.reranker(chosen.reranker, download=True)
        if not (missing or from_journal):
            if held:
                encoders.check(chosen.model, download=True)  # The cache may have been cleared.
            return 0
        encoder = encoders.encoder(chosen.model, download=True)
        with vectors.opened(chosen.model, create=True) as store:
            for start in range(0, len(from_journal), CHUNK):
                digests = from_journal[start : start + CHUNK]
                store.add(digests, encoder.passages([journal_texts[digest] for digest in digests]))
            for start in range(0, len(missing), CHUNK):
                progress(start, len(missing))
                with index.reading():
                    texts = list(texts_of(missing[start : start + CHUNK]).values())
                # Hashed again: an ingest may since have put other text at the same address.
                if texts:
                    store.add([fingerprint(text) for text in texts], encoder.passages(texts))
        return len(missing) + len(from_journal)


def _missing(held: set[int]) -> list[int]:
    """Returns one passage for each text that has no vector."""
    with index.reading():
        newest_first = Thread.objects.order_by("-updated_at").values_list("pk", flat=True)
        age = {key: position for position, key in enumerate(newest_first)}
        every = Passage.objects.values_list("pk", "digest").iterator()
        rows = [(passage, digest) for passage, digest in every if digest not in held]
    rows.sort(key=lambda row: (age[addresses.thread_of(addresses.event_of(row[0]))], -row[0]))
    first: dict[int, int] = {}
    for passage, digest in rows:
        first.setdefault(digest, passage)
    return list(first.values())


def texts_of(keys: list[int]) -> dict[int, str]:
    events = Event.objects.in_bulk({addresses.event_of(key) for key in keys})
    texts = {}
    for key in keys:
        if event := events.get(addresses.event_of(key)):
            for start, end in passages.spans(event.text, event.kind)[addresses.piece_of(key) :][:1]:
                texts[key] = event.text[start:end]
    return texts
