"""Brings the user's notes, titles and tags into a search. They are passages at the place of their thread's title."""

from dataclasses import dataclass

from conversations import journal
from conversations.index import fulltext, passages
from conversations.masking import masked
from conversations.models import Thread, addresses
from conversations.models.fields import among
from retrieval.notes import annotations

KIND = "note"


@dataclass(frozen=True)
class Piece:
    """A passage. It keeps the texts that it was cut from, since what gives a secret away may lie outside it."""

    slices: list[tuple[str, int, int]]

    @property
    def text(self) -> str:
        return "\n".join(text[start:end] for text, start, end in self.slices)

    @property
    def masked(self) -> str:
        return "\n".join(masked(text, start, end) for text, start, end in self.slices)


@journal.folding
def pieces(_: list[journal.Entry]) -> dict[str, list[Piece]]:
    """By thread id, the newest first."""
    found = {}
    for uid, margin in annotations.margins().items():
        texts = [margin.title, " ".join(f"#{tag}" for tag in margin.tags)]
        texts += [note.text for note in reversed(margin.notes)]
        texts += [f"{file.name}\n{file.text}" for note in reversed(margin.notes) for file in note.attachments]
        cut = [(text, start, end) for text in texts if text for start, end in passages.spans(text, KIND)]
        last = addresses.MAX_PIECES - 1
        found[uid] = [Piece([one]) for one in cut[:last]]
        if len(cut) > last:
            found[uid].append(Piece(cut[last:]))
    return found


@journal.folding
def _shelved(_: list[journal.Entry]) -> tuple[fulltext.Shelf | None, list[tuple[str, int, str]]]:
    places = [(uid, number, piece.text) for uid, own in pieces().items() for number, piece in enumerate(own)]
    return fulltext.Shelf(text for _, _, text in places) if places else None, places


def matching(expression: str) -> list[int]:
    shelf, places = _shelved()
    if not shelf or not (found := [places[place] for place in shelf.holding(expression)]):
        return []
    keys = dict(Thread.objects.filter(uid__in=among([uid for uid, _, _ in found])).values_list("uid", "pk"))
    return [address(keys[uid], piece, text) for uid, piece, text in found if uid in keys]


def address(thread: int, piece: int, text: str) -> int:
    return addresses.passage(addresses.event(thread, addresses.TITLE_POSITION), piece, KIND, len(text))


def text_at(thread: Thread, passage: int) -> str:
    """Masked, and empty for a passage of another kind."""
    if addresses.kind_of(passage) != addresses.KIND_CODES[KIND]:
        return ""
    return "".join(piece.masked for piece in pieces().get(thread.uid, [])[addresses.piece_of(passage) :][:1])
