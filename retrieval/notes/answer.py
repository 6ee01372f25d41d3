"""A thread's notes, as they are shown."""

from dataclasses import dataclass

from conversations.masking import masked, masked_line
from conversations.models import Thread
from conversations.models.notes import Attachment, Note
from conversations.provider import moment
from retrieval import threads
from retrieval.notes import annotations


@dataclass(frozen=True)
class AttachmentFacts:
    name: str
    text: str


@dataclass(frozen=True)
class NoteFacts:
    id: str
    at: str
    by: str
    text: str
    attachments: list[AttachmentFacts]


def notes_of(thread: Thread) -> list[NoteFacts]:
    return [
        NoteFacts(
            id=note.short_id,
            at=note.at,
            by=masked(note.by),
            text=masked(note.text),
            attachments=[AttachmentFacts(masked(file.name), masked(file.text)) for file in note.attachments],
        )
        for note in annotations.of(thread).notes
    ]


def notes_text(thread: Thread) -> str:
    """Returns a thread's notes as text. All the notes come before any of their files, which may be long."""
    notes = annotations.of(thread).notes
    blocks = [_note_block(note) for note in notes]
    blocks += [_file_block(note, file) for note in notes for file in note.attachments]
    return "\n\n".join(blocks)


def _note_block(note: Note) -> str:
    time = threads.local(moment(note.at), "%Y-%m-%d %H:%M")
    text = masked(note.text) or "(files only)"
    return f"[note {note.short_id} by {masked_line(note.by, 40)} {time}]\n{text}"


def _file_block(note: Note, file: Attachment) -> str:
    return f"[file {masked_line(file.name, 100)} of note {note.short_id}]\n{masked(file.text).rstrip()}"
