"""The answer to a read, in the shape of its JSON."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from conversations.lib.answers import Answer, described, omitted_if_none
from conversations.masking import masked, masked_line
from conversations.models import OPENS_TURN, Event, Thread
from retrieval import threads
from retrieval.notes.answer import NoteFacts, notes_of
from retrieval.reading.files import files_of
from retrieval.reading.request import ReadRequest
from retrieval.reading.selection import select
from retrieval.threads import ThreadFacts

OUTLINE_WIDTH = 120


@dataclass(frozen=True)
class EventFacts:
    """An event as every answer describes it. A field added here is copied from the model's field of that name."""

    event: int
    kind: str
    at: str | None
    text: str
    tool: str | None
    label: str | None
    standing: str | None
    inherited: bool

    @classmethod
    def of(cls, event: Event, masked_text: str) -> Self:
        values: dict[str, Any] = {"event": event.number, "at": threads.iso(event.at), "text": masked_text}
        copied = [declared.name for declared in fields(cls) if declared.name not in values]
        for name in copied:
            value = getattr(event, name)
            values[name] = (masked(value) or None) if isinstance(value, str) else value
        return cls(**values)


@dataclass(frozen=True)
class FileFacts:
    path: str
    operations: dict[str, int]
    event: int


@dataclass(frozen=True)
class ReadAnswer(Answer):
    thread: ThreadFacts
    events: list[EventFacts]
    next: dict[str, Any] | None = field(metadata=described("The arguments that read on. Null at the end"))
    files: list[FileFacts] | None = omitted_if_none()
    notes: list[NoteFacts] | None = omitted_if_none()


def of(thread: Thread, request: ReadRequest) -> ReadAnswer:
    selection = select(thread, request)
    facts = threads.facts(thread)
    if request.summary == "notes":
        return ReadAnswer(facts, events=[], next=None, notes=notes_of(thread))
    if request.summary == "files":
        files = [FileFacts(masked(path), dict(file.operations), file.event) for path, file in files_of(thread)]
        return ReadAnswer(facts, events=[], next=None, files=files)
    if request.summary == "toc":
        prompts = selection.events.filter(OPENS_TURN)
        events = [EventFacts.of(prompt, masked_line(prompt.text, OUTLINE_WIDTH)) for prompt in prompts]
    else:
        events = [EventFacts.of(event, masked(event.text)) for event in selection.events]
    if events:
        events[0] = replace(events[0], text=events[0].text[request.from_char :])
    return ReadAnswer(facts, events, selection.following())
