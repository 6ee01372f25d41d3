"""Turns the journal's entries about a thread into its annotations, its notes, and the passages that find them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from conversations.index import passages
from conversations.index.projecting import Projector
from conversations.journal import JournalEntry
from conversations.models import addresses
from conversations.models.journal import JournalPassage, JournalRow
from conversations.models.notes import Annotations, Note
from conversations.provider import as_list, as_str, dicts

KIND = "note"  # of the journal's entries, and of their passages


@dataclass(frozen=True)
class Piece:
    """One passage of a thread's annotations.

    It keeps the whole texts that it was cut from, since what gives a secret away may lie outside it.
    """

    slices: list[tuple[str, int, int]]

    @property
    def text(self) -> str:
        return "\n".join(text[start:end] for text, start, end in self.slices)


def pieces_of(annotations: Annotations, notes: list[Note]) -> list[Piece]:
    """Cuts up the title, the tags, the notes and their files, in that order. The newest note comes first."""
    texts = [annotations.title, " ".join(f"#{tag}" for tag in annotations.tags)]
    texts += [note.text for note in reversed(notes)]
    texts += [f"{file.name}\n{file.text}" for note in reversed(notes) for file in note.attachments]
    slices = [(text, start, end) for text in texts if text for start, end in passages.spans(text, KIND)]
    # An address has room for only so many pieces, so the last takes all that is left.
    last = addresses.MAX_PIECES - 1
    pieces = [Piece([one_slice]) for one_slice in slices[:last]]
    if slices[last:]:
        pieces.append(Piece(slices[last:]))
    return pieces


def _thread_of(entry: JournalEntry) -> str:
    return as_str(entry.body.get("thread"))


def _rows_of(thread_uid: str, entries: list[JournalEntry]) -> Iterator[JournalRow]:
    annotations = _annotations(thread_uid, entries)
    notes = list(_notes(thread_uid, entries))
    yield annotations
    yield from notes
    for number, piece in enumerate(pieces_of(annotations, notes)):
        passage = JournalPassage(kind=KIND, key=str(number), thread_uid=thread_uid, text=piece.text)
        if passages.is_worth_a_vector(KIND, len(passage.text)):
            passage.embedded_text = passage.text[: passages.PROSE_CHARACTERS]
        yield passage


def _annotations(thread_uid: str, entries: list[JournalEntry]) -> Annotations:
    annotations = Annotations(thread_uid=thread_uid)
    tags: set[str] = set()
    for entry in entries:
        annotations.title = as_str(entry.body.get("title", annotations.title))
        annotations.is_starred = bool(entry.body.get("star", annotations.is_starred))
        tags.update(_tags(entry, "tags"))
        tags.difference_update(_tags(entry, "untags"))
    annotations.tags = sorted(tags - {""})
    return annotations


def _tags(entry: JournalEntry, field: str) -> list[str]:
    """An earlier release could store a tag with its sign, under which nothing would find or remove it."""
    return [without_sign(as_str(tag)) for tag in as_list(entry.body.get(field))]


def without_sign(tag: str) -> str:
    return re.sub(r"^[#\s]+", "", tag)


def _notes(thread_uid: str, entries: list[JournalEntry]) -> Iterator[Note]:
    # Gathered first, because a withdrawal that has no `order` may be dated before its note.
    withdrawn = {entry.replaces for entry in entries}
    for number, entry in enumerate(entries):
        text = as_str(entry.body.get("text"))
        files = [
            {"name": as_str(file.get("name")), "text": as_str(file.get("text"))}
            for file in dicts(entry.body.get("attachments"))
        ]
        if (text or files) and entry.id not in withdrawn:
            author = as_str(entry.body.get("by"))
            yield Note(
                id=entry.id, thread_uid=thread_uid, number=number, at=entry.at, by=author, text=text, files=files
            )


PROJECTOR = Projector(kinds=(KIND,), subject_of=_thread_of, rows_of=_rows_of)
