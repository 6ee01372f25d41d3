"""Brings the user's notes, titles and tags into a search. They are ranked as passages beside their thread's title."""

from collections.abc import Callable

from django.db import connection
from django.db.models import OuterRef, Q, Subquery
from django.db.models.functions import Length

from conversations import index
from conversations.index import fulltext
from conversations.masking import masked
from conversations.models import Thread, addresses
from conversations.models.fields import among
from conversations.models.journal import JournalPassage
from retrieval.notes import annotations
from retrieval.notes.projector import KIND, Piece, pieces_of


def matching(expression: str) -> list[int]:
    """Returns the addresses of the passages that match a full-text expression."""
    keys = fulltext.journal_keys(expression) if _has_any() else []
    return list(_digests_by_address(Q(pk__in=among(keys)))) if keys else []


@index.once_per_view
def _has_any() -> bool:
    query = f"SELECT EXISTS (SELECT 1 FROM {JournalPassage._meta.db_table})"
    return bool(connection.connection.execute(query).fetchone()[0])


def with_vectors(digests: list[int] | None) -> dict[int, int]:
    """Returns the digests of the passages that are worth a vector, by address: of all, or of those among `digests`."""
    if not _has_any():
        return {}
    return _digests_by_address(Q(digest__isnull=False) if digests is None else Q(digest__in=among(digests)))


def scan(thread: Thread, find: Callable[[str], int]) -> list[int]:
    """Returns the addresses of a thread's passages in which `find` gives a place rather than -1."""
    return [
        _address(thread.pk, number, len(piece.text))
        for number, piece in enumerate(_pieces(thread))
        # Matching inside a secret would let a caller spell it out, a letter at a time.
        if find(piece.text) >= 0 and find(_masked(piece)) >= 0
    ]


def text_at(thread: Thread, passage: int) -> str:
    """Returns a passage's masked text, or nothing if the passage is of another kind."""
    if addresses.kind_of(passage) != addresses.KIND_CODES[KIND]:
        return ""
    return _masked(_pieces(thread)[addresses.piece_of(passage)])


def _digests_by_address(condition: Q) -> dict[int, int]:
    thread_key = Subquery(Thread.objects.filter(uid=OuterRef("thread_uid")).values("pk"))
    rows = JournalPassage.objects.filter(condition, kind=KIND).values_list(thread_key, "key", Length("text"), "digest")
    return {_address(thread, int(number), length): digest for thread, number, length, digest in rows if thread}


def _address(thread: int, piece: int, characters: int) -> int:
    return addresses.passage(addresses.event(thread, addresses.TITLE_POSITION), piece, KIND, characters)


def _pieces(thread: Thread) -> list[Piece]:
    written = annotations.of(thread)
    return pieces_of(written, written.notes)


def _masked(piece: Piece) -> str:
    return "\n".join(masked(text, start, end) for text, start, end in piece.slices)
