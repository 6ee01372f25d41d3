"""What the user has written about threads: notes, attached text, a title, tags and a star."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO, Any

from conversations import access, journal
from conversations.lib import validation
from conversations.lib.errors import NotFoundError, UsageError
from conversations.models import Thread
from conversations.provider import as_list, as_str, dicts

KIND = "note"
MAX_TEXT, MAX_TITLE, MAX_TAG = 20_000, 200, 50
MAX_ATTACHED = 200_000  # characters, in all the files of one note
MAX_TAGS, MAX_ATTACHMENTS = 20, 10


@dataclass(frozen=True)
class Attachment:
    name: str
    text: str


@dataclass(frozen=True)
class Note:
    id: str
    at: str
    by: str
    text: str
    attachments: list[Attachment]


@dataclass
class Annotations:
    """All that is written beside one thread."""

    title: str = ""
    tags: list[str] = field(default_factory=list)
    is_starred: bool = False
    notes: list[Note] = field(default_factory=list)

    def take(self, entry: journal.Entry, *, is_withdrawn: bool) -> None:
        body = entry.body
        self.title = as_str(body.get("title", self.title))
        self.is_starred = bool(body.get("star", self.is_starred))
        self.tags = sorted({*self.tags, *as_list(body.get("tags"))} - set(as_list(body.get("untags"))))
        attachments = [Attachment(as_str(a.get("name")), as_str(a.get("text"))) for a in dicts(body.get("attachments"))]
        if (body.get("text") or attachments) and not is_withdrawn:
            self.notes.append(Note(entry.id, entry.at, as_str(body.get("by")), as_str(body.get("text")), attachments))


@journal.folding
def margins(entries: list[journal.Entry]) -> dict[str, Annotations]:
    """By thread id. Only a thread that the index shows may be looked up here, which keeps a token within its scope."""
    found: dict[str, Annotations] = defaultdict(Annotations)
    # A withdrawal that has no `order` may be dated before its note.
    withdrawn = {entry.replaces for entry in entries if entry.kind == KIND}
    for entry in entries:
        if entry.kind == KIND:
            found[as_str(entry.body.get("thread"))].take(entry, is_withdrawn=entry.id in withdrawn)
    return dict(found)


def of(thread: Thread) -> Annotations:
    return margins().get(thread.uid) or Annotations()


def write(
    thread: Thread,
    text: str = "",
    *,
    title: str | None = None,
    tags: Sequence[str] = (),
    untags: Sequence[str] = (),
    star: bool | None = None,
    attachments: Sequence[Attachment] = (),
) -> None:
    """An empty `title` gives the thread its own back."""
    access.require(access.WRITER)
    if len(attachments) > MAX_ATTACHMENTS or len(tags) > MAX_TAGS:
        raise UsageError(f"A note may have {MAX_ATTACHMENTS} files and {MAX_TAGS} tags. Nothing was stored.")
    validation.text("The attached text", "".join(attachment.text for attachment in attachments), MAX_ATTACHED)
    body: dict[str, Any] = {
        "text": validation.text("The note", text, MAX_TEXT),
        "tags": list(map(tag_of, tags)),
        "untags": list(map(tag_of, untags)),
        "attachments": [{"name": validation.line("A file's name", a.name, 255), "text": a.text} for a in attachments],
    }
    body = {name: value for name, value in body.items() if value}
    body |= {} if title is None else {"title": validation.line("The title", title, MAX_TITLE)}
    body |= {} if star is None else {"star": star}
    if not body:
        raise UsageError("Give a text, a title, a tag, a star or a file. Nothing was stored.")
    note: dict[str, Any] = {name: body.pop(name) for name in ("text", "attachments") if name in body}
    with journal.writing() as append:
        for part in [part for part in (note, body) if part]:  # Apart, so that forgetting the note leaves the marks.
            append(KIND, {"thread": thread.uid, "by": access.current().name, **part}, None)


def remove(thread: Thread, name: str) -> None:
    access.require(access.MAINTAINER)
    note = next((note for note in of(thread).notes if len(name) >= 4 and note.id.startswith(name)), None)
    if note is None:
        raise NotFoundError(f"The thread has no such note. `threadark note {thread.uid}` lists them with their ids.")
    journal.append(KIND, {"thread": thread.uid, "by": access.current().name}, replaces=note.id)


def attachment(name: str, file: IO[bytes]) -> Attachment:
    content = file.read(4 * MAX_ATTACHED + 1)  # No more than it takes to be refused.
    if len(content) > 4 * MAX_ATTACHED:
        raise UsageError(f"{name} is over the limit of {MAX_ATTACHED:,} characters. Nothing was stored.")
    try:
        return Attachment(name, content.decode("utf-8-sig").replace("\r\n", "\n"))
    except UnicodeDecodeError:
        raise UsageError(
            f"{name} is not text in UTF-8. Save it as UTF-8 and attach it again. Nothing was stored."
        ) from None


def tag_of(text: str) -> str:
    return validation.line("A tag", text.removeprefix("#"), MAX_TAG, required=True).lower()
