"""A thread's notes, as they are shown."""

from dataclasses import dataclass

from conversations.masking import masked, masked_line
from conversations.models import Thread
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
            id=note.id[:8],
            at=note.at,
            by=masked(note.by),
            text=masked(note.text),
            attachments=[AttachmentFacts(masked(file.name), masked(file.text)) for file in note.attachments],
        )
        for note in annotations.of(thread).notes
    ]


def notes_text(thread: Thread) -> str:
    """All the notes come before any of their files, which may be long."""
    written = annotations.of(thread).notes
    blocks = [
        f"[note {note.id[:8]} by {masked_line(note.by, 40)} {threads.local(moment(note.at), '%Y-%m-%d %H:%M')}]\n"
        + (masked(note.text) or "(files only)")
        for note in written
    ]
    blocks += [
        f"[file {masked_line(file.name, 100)} of note {note.id[:8]}]\n{masked(file.text).rstrip()}"
        for note in written
        for file in note.attachments
    ]
    return "\n\n".join(blocks)
