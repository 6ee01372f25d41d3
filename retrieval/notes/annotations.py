"""Reads and writes what the user has to say about threads: notes, attached text, a title, tags and a star."""

from collections.abc import Sequence
from typing import IO, Any

from django.db.models import Q
from django.db.models.expressions import RawSQL

from conversations import access, index, journal
from conversations.index import keeping
from conversations.lib import validation
from conversations.lib.errors import NotFoundError, UsageError, blaming
from conversations.masking import masked
from conversations.models import Thread
from conversations.models.journal import JournalPassage
from conversations.models.notes import Annotations
from conversations.models.notes import Attachment as Attachment
from retrieval.notes.projector import KIND, without_sign

MAX_TEXT = 20_000
MAX_TITLE = 200
MAX_TAG = 50
MAX_TAGS = 20
MAX_FILE_NAME = 255
MAX_ATTACHMENTS = 10
MAX_ATTACHED = 200_000  # characters, in all the files of one note
MAX_ATTACHED_BYTES = 4 * MAX_ATTACHED  # UTF-8 takes at most four bytes for a character.
MIN_ID_PREFIX = 4
BLANK = Annotations()  # Shared by all the threads that have none, since a model is slow to make.


def of(thread: Thread) -> Annotations:
    """Returns a thread's annotations, which are blank if it has none."""
    fields = _fields_by_thread().get(thread.uid)
    return Annotations(**fields) if fields else BLANK


@index.once_per_view
def _fields_by_thread() -> dict[str, Any]:
    """Reads them all with one query, since every title that is shown asks, and few threads have any."""
    with index.reading():
        return _read_fields()


@keeping.until_any_change
def _read_fields() -> dict[str, Any]:
    return {fields["thread_uid"]: fields for fields in Annotations.objects.values()}


def has_tag(tag: str) -> Q:
    """Returns a condition on threads, as do the next two."""
    tagged = "SELECT thread_uid FROM conversations_annotations, json_each(tags) WHERE value = %s"
    return Q(uid__in=RawSQL(tagged, [tag_of(tag)]))


def has_star() -> Q:
    return Q(uid__in=Annotations.objects.filter(is_starred=True).values("thread_uid"))


def has_text() -> Q:
    return Q(uid__in=JournalPassage.objects.filter(kind=KIND).values("thread_uid"))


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
    """Stores whatever is given. An empty `title` gives the thread its own back."""
    access.require(access.WRITER)
    # A tag that holds a secret is known to the user only as it is shown.
    untags = [*untags, *(tag for tag in of(thread).tags if tag not in untags and masked(tag) in untags)]
    # Two entries, so that forgetting the note leaves the title, the tags and the star.
    bodies = [body for body in (_note_body(text, attachments), _marks_body(title, tags, untags, star)) if body]
    if not bodies:
        raise UsageError("Give a text, a title, a tag, a star or a file. Nothing was stored.")
    with journal.writing() as append:
        for body in bodies:
            append(KIND, {"thread": thread.uid, "by": access.current().name, **body}, None)


def _note_body(text: str, attachments: Sequence[Attachment]) -> dict[str, Any]:
    body: dict[str, Any] = {}
    with blaming("text"):
        if text := validation.text("The note", text, MAX_TEXT):
            body["text"] = text
    if attachments:
        body["attachments"] = _checked_files(attachments)
    return body


@blaming("attach")
def _checked_files(attachments: Sequence[Attachment]) -> list[dict[str, str]]:
    if len(attachments) > MAX_ATTACHMENTS:
        raise UsageError(f"A note may have {MAX_ATTACHMENTS} files. Nothing was stored.")
    validation.text("The attached text", "".join(file.text for file in attachments), MAX_ATTACHED)
    return [
        {"name": validation.line("A file's name", file.name, MAX_FILE_NAME), "text": file.text} for file in attachments
    ]


@blaming("tags")
def _checked_tags(tags: Sequence[str]) -> list[str]:
    if len(tags) > MAX_TAGS:
        raise UsageError(f"A note may have {MAX_TAGS} tags. Nothing was stored.")
    return [tag_of(tag) for tag in tags]


def _marks_body(title: str | None, tags: Sequence[str], untags: Sequence[str], star: bool | None) -> dict[str, Any]:
    body: dict[str, Any] = {}
    if tags:
        body["tags"] = _checked_tags(tags)
    if untags:
        body["untags"] = [tag_of(tag) for tag in untags]
    if title is not None:
        with blaming("title"):
            body["title"] = validation.line("The title", title, MAX_TITLE)
    if star is not None:
        body["star"] = star
    return body


def remove(thread: Thread, id_prefix: str) -> None:
    """Withdraws a note. The journal keeps its text until it is forgotten."""
    access.require(access.MAINTAINER)
    notes = [note for note in of(thread).notes if note.id.startswith(id_prefix)]
    if not notes or len(id_prefix) < MIN_ID_PREFIX:
        raise NotFoundError(f"The thread has no such note. `threadark note {thread.uid}` lists them with their ids.")
    journal.append(KIND, {"thread": thread.uid, "by": access.current().name}, replaces=notes[0].id)


@blaming("attach")
def attachment(name: str, file: IO[bytes]) -> Attachment:
    content = file.read(MAX_ATTACHED_BYTES + 1)  # No more than it takes to be refused.
    if len(content) > MAX_ATTACHED_BYTES:
        raise UsageError(f"{name} is over the limit of {MAX_ATTACHED:,} characters. Nothing was stored.")
    try:
        return Attachment(name, content.decode("utf-8-sig").replace("\r\n", "\n"))
    except UnicodeDecodeError:
        raise UsageError(
            f"{name} is not text in UTF-8. Save it as UTF-8 and attach it again. Nothing was stored."
        ) from None


def tag_of(text: str) -> str:
    return validation.line("A tag", without_sign(text), MAX_TAG, required=True).lower()
