from dataclasses import dataclass
from pathlib import Path

from conversations import access
from conversations.lib.answers import Answer
from conversations.lib.errors import UsageError
from conversations.lib.operations import operation
from conversations.lib.options import option
from conversations.models import Thread
from retrieval import threads
from retrieval.notes import annotations
from retrieval.notes.answer import NoteFacts, notes_of, notes_text
from retrieval.threads import ThreadFacts


@dataclass(frozen=True)
class NoteRequest:
    thread_id: str = threads.id_option()
    text: str | None = option(None, str, "the note", is_stored=True, positional=True)
    title: str | None = option(None, str, "rename the thread; an empty one gives it its own title back", is_stored=True)
    tags: tuple[str, ...] = option(
        (), str, "comma list to add", is_list=True, is_stored=True, is_repeated=True, flag="--tag", metavar="TAG"
    )
    untag: tuple[str, ...] = option(
        (), str, "comma list to take away", is_list=True, is_repeated=True, command_line_only=True, metavar="TAG"
    )
    star: bool | None = option(None, bool, "give or take the star")
    attach: tuple[Path, ...] = option((), Path, "keep a copy", is_repeated=True, command_line_only=True, metavar="FILE")
    remove: str = option(
        "", str, "withdraw a note. `forget --written` erases one", command_line_only=True, metavar="NOTE"
    )

    @property
    def writes(self) -> bool:
        has_value = any(value is not None for value in (self.text, self.title, self.star))
        return has_value or bool(self.tags or self.untag or self.attach)


@dataclass(frozen=True)
class NotesAnswer(Answer):
    thread: ThreadFacts
    notes: list[NoteFacts]

    def as_text(self) -> str:
        return f"Saved in {self.thread.thread_id}."


@operation(role=access.WRITER, tool="thread_note", route="POST /notes")
def write(request: NoteRequest) -> NotesAnswer:
    """Add a note, a title, tags or a star to a past conversation. Reading it with summary=notes shows them."""
    with threads.opened(request.thread_id) as thread:
        _write(thread, request)
        return NotesAnswer(threads.facts(thread), notes_of(thread))


def _note_as_text(request: NoteRequest) -> str:
    with threads.opened(request.thread_id) as thread:
        _apply(thread, request)
        heading = f"{thread.uid} {threads.title(thread)} {threads.marks(thread)}".rstrip()
        return f"Saved. {heading}" if request.writes else f"{heading}\n\n{notes_text(thread) or 'No notes.'}"


@operation(text=_note_as_text)
def note(request: NoteRequest) -> NotesAnswer:
    """Add a note, a title, tags, a star or text files to a conversation. With only an ID, show them."""
    with threads.opened(request.thread_id) as thread:
        _apply(thread, request)
        return NotesAnswer(threads.facts(thread), notes_of(thread))


def _apply(thread: Thread, request: NoteRequest) -> None:
    if request.remove and request.writes:
        raise UsageError("Give --remove by itself.")
    if request.remove:
        annotations.remove(thread, request.remove)
    elif request.writes:
        _write(thread, request)


def _write(thread: Thread, request: NoteRequest) -> None:
    annotations.write(
        thread,
        request.text or "",
        title=request.title,
        tags=request.tags,
        untags=request.untag,
        star=request.star,
        attachments=[_attachment(path) for path in request.attach],
    )


def _attachment(path: Path) -> annotations.Attachment:
    with path.open("rb") as file:
        return annotations.attachment(path.name, file)
