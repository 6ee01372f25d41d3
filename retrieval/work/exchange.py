"""A workstream as a file for another archive: its activity and commitments, masked, without the transcripts."""

from datetime import UTC, date, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, ValidationError

from conversations import journal
from conversations.journal.tombstones import Forgotten
from conversations.lib import home, validation
from conversations.lib.errors import UsageError
from conversations.masking import masked, masked_line
from retrieval.work import grouping, written
from retrieval.work.activity import foreground
from retrieval.work.documents import View
from retrieval.work.grouping import Stream

MAX_BYTES = 10 << 20
MAX_ITEMS = 20_000
Text = Annotated[str, Field(max_length=5000), AfterValidator(lambda text: validation.text("A field", text, 5000))]
Time = Annotated[AwareDatetime, Field(gt=datetime(1971, 1, 1, tzinfo=UTC), lt=datetime(8999, 1, 1, tzinfo=UTC))]
ThreadId = Annotated[str, Field(pattern="^([a-z2-7]{13})?$")]


class Happening(BaseModel):
    kind: Literal["conversation", "commit", "file", "visit", "plan", "checkpoint"]
    start: Time
    end: Time
    text: Text
    branch: Text
    thread: ThreadId
    files: list[Text]
    urls: list[Text]


class Promised(BaseModel):
    commitment: Annotated[str, Field(pattern="^c[0-9a-f]{10}$")]
    kind: Literal["prompt", "to-do", "checkpoint"]
    start: Time
    text: Text
    due: date | None
    state: Literal["open", "done", "dropped"]
    thread: ThreadId


class Exported(BaseModel):
    format: Literal["threadark-workstream"]
    version: Literal[1]
    title: Text  # Only one that the user gave: a thread's would outlive the forgetting of that thread.
    project: Annotated[Text, Field(min_length=1)]
    activities: list[Happening] = Field(min_length=1, max_length=MAX_ITEMS)
    commitments: list[Promised] = Field(max_length=MAX_ITEMS)


def exported(view: View, stream: Stream) -> str:
    activities = [
        Happening.model_construct(
            **{name: getattr(own, name) for name in ("kind", "start", "end", "thread")},
            text=masked(own.text),
            branch=masked(own.branch),
            files=sorted(map(masked, own.changed)),
            urls=list(map(masked, own.urls)),
        )
        for own in foreground(stream.activities)
    ]
    commitments = [
        Promised.model_construct(
            commitment=own.id,
            kind=own.origin,
            start=own.at,
            text=own.text,
            due=own.due,
            state=own.state,
            thread=own.thread,
        )
        for own in view.commitments_of(stream)
    ]
    return Exported.model_construct(
        format="threadark-workstream",
        version=1,
        title=masked(stream.title),
        project=masked(stream.project),
        activities=activities,
        commitments=commitments,
    ).model_dump_json(indent=1)


def adopt(content: bytes, project: str = "") -> str:
    """Returns the stream's id. What was imported before is not stored again."""
    if len(content) > MAX_BYTES:
        raise UsageError(f"The file is over the limit of {MAX_BYTES >> 20} MB. Nothing was stored.")
    try:
        file = Exported.model_validate_json(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError("The file is not UTF-8. Save it as UTF-8 and import it again. Nothing was stored.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = masked_line(f"{'.'.join(map(str, fault['loc']))} {fault['msg']}", 200)
        raise UsageError(f"That is not a file from `threadark work export`: {cause}. Nothing was stored.") from None
    forgotten = Forgotten.in_any(home.truth()).threads
    file.commitments = [own for own in file.commitments if own.thread not in forgotten]
    if not (activities := [own for own in file.activities if own.thread not in forgotten]):
        raise UsageError("All that the file holds has been forgotten in this archive. Nothing was stored.")
    place = {"project": project or file.project}
    times = sorted({own.start.astimezone(UTC).isoformat() for own in activities})
    name = grouping.new_id(place["project"], times[0])
    entries = [
        *((written.ACTIVITY, own.model_dump(mode="json") | place) for own in activities),
        *((written.COMMITMENT, own.model_dump(mode="json") | place) for own in file.commitments),
        (written.STREAM, {"stream": name, "episodes": times, "title": file.title or None, **place}),
    ]
    with journal.writing() as write:
        held = {repr(entry.body) for entry in journal.entries(home.truth())}
        for kind, body in entries:
            if repr(body) not in held:
                write(kind, body, None)
    return name
