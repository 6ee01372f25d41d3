"""A thread's notes, as they are shown and as an agent may write them."""

from dataclasses import MISSING, dataclass
from typing import Any

from conversations.lib.options import option
from conversations.masking import masked, masked_line
from conversations.models import Thread
from conversations.provider import moment
from retrieval import threads
from retrieval.notes import annotations


@dataclass(frozen=True)
class NoteRequest:
    thread_id: str = option(MISSING, str, "a thread id or a session id")
    text: str = option("", str, "the note", is_stored=True)
    title: str | None = option(None, str, "a new title for the thread", is_stored=True)
    tags: tuple[str, ...] = option((), str, "comma list to add", is_list=True, is_stored=True)
    star: bool | None = option(None, bool, "give or take the star")


def write(request: NoteRequest) -> dict[str, Any]:
    with threads.opened(request.thread_id) as thread:
        annotations.write(thread, request.text, title=request.title, tags=request.tags, star=request.star)
        return document(thread)


def document(thread: Thread) -> dict[str, Any]:
    return {"thread": threads.as_json(thread), "notes": notes_json(thread)}


def notes_json(thread: Thread) -> list[dict[str, Any]]:
    return [
        {
            "id": note.id[:8],
            "at": note.at,
            "by": masked(note.by),
            "text": masked(note.text),
            "attachments": [{"name": masked(file.name), "text": masked(file.text)} for file in note.attachments],
        }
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
