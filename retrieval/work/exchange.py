"""A workstream as a file for another archive: its activity and commitments, masked, without the transcripts."""

from datetime import UTC, date, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, ValidationError

from conversations import journal
from conversations.journal.tombstones import Forgotten
from conversations.lib import home, validation
from conversations.lib.errors import UsageError
from conversations.masking import masked, masked_line
from retrieval.work import grouping, projector
from retrieval.work.activity import foreground
from retrieval.work.grouping import Stream
from retrieval.work.streams import Workstreams

MAX_BYTES = 10 << 20
MAX_ITEMS = 20_000
Text = Annotated[str, Field(max_length=5000), AfterValidator(lambda text: validation.text("A field", text, 5000))]
Time = Annotated[AwareDatetime, Field(gt=datetime(1971, 1, 1, tzinfo=UTC), lt=datetime(8999, 1, 1, tzinfo=UTC))]
ThreadId = Annotated[str, Field(pattern="^([a-z2-7]{13})?$")]


class ExportedActivity(BaseModel):
    kind: Literal["conversation", "commit", "file", "visit", "plan", "checkpoint"]
    start: Time
    end: Time
    text: Text
    branch: Text
    thread: ThreadId
    files: list[Text]
    urls: list[Text]


class ExportedCommitment(BaseModel):
    commitment: Annotated[str, Field(pattern="^c[0-9a-f]{10}$")]
    kind: Literal["prompt", "to-do", "checkpoint"]
    start: Time
    text: Text
    due: date | None
    state: Literal["open", "done", "dropped"]
    thread: ThreadId


class ExportedStream(BaseModel):
    format: Literal["threadark-workstream"]
    version: Literal[1]
    title: Text  # Only one that the user gave: a thread's would outlive the forgetting of that thread.
    project: Annotated[Text, Field(min_length=1)]
    activities: list[ExportedActivity] = Field(min_length=1, max_length=MAX_ITEMS)
    commitments: list[ExportedCommitment] = Field(max_length=MAX_ITEMS)


def exported(work: Workstreams, stream: Stream) -> str:
    # Built unchecked: the limits are for files that come in.
    activities = [
        ExportedActivity.model_construct(
            kind=activity.kind,
            start=activity.start,
            end=activity.end,
            text=masked(activity.text),
            branch=masked(activity.branch),
            thread=activity.thread,
            files=sorted(map(masked, activity.changed)),
            urls=list(map(masked, activity.urls)),
        )
        for activity in foreground(stream.activities)
    ]
    commitments = [
        ExportedCommitment.model_construct(
            commitment=commitment.id,
            kind=commitment.origin,
            start=commitment.at,
            text=commitment.text,
            due=commitment.due,
            state=commitment.state,
            thread=commitment.thread,
        )
        for commitment in work.commitments_of(stream)
    ]
    return ExportedStream.model_construct(
        format="threadark-workstream",
        version=1,
        title=masked(stream.title),
        project=masked(stream.project),
        activities=activities,
        commitments=commitments,
    ).model_dump_json(indent=1)


def take_in(content: bytes, project: str = "") -> str:
    """Stores an exported stream, and returns its id. What was imported before is not stored again."""
    file = _parsed(content)
    forgotten = Forgotten.in_any(home.truth()).threads
    commitments = [commitment for commitment in file.commitments if commitment.thread not in forgotten]
    activities = [activity for activity in file.activities if activity.thread not in forgotten]
    if not activities:
        raise UsageError("All that the file holds has been forgotten in this archive. Nothing was stored.")
    project = project or file.project
    times = sorted({activity.start.astimezone(UTC).isoformat() for activity in activities})
    stream_id = grouping.new_id(project, times[0])
    entries = [(projector.ACTIVITY, activity.model_dump(mode="json")) for activity in activities]
    entries += [(projector.COMMITMENT, commitment.model_dump(mode="json")) for commitment in commitments]
    entries.append((projector.STREAM, {"stream": stream_id, "episodes": times, "title": file.title or None}))
    with journal.writing() as write:
        stored = {repr(entry.body) for entry in journal.entries(home.truth())}
        for kind, fields in entries:
            body = fields | {"project": project}
            if repr(body) not in stored:
                write(kind, body, None)
    return stream_id


def _parsed(content: bytes) -> ExportedStream:
    if len(content) > MAX_BYTES:
        raise UsageError(f"The file is over the limit of {MAX_BYTES >> 20} MB. Nothing was stored.")
    try:
        return ExportedStream.model_validate_json(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError("The file is not UTF-8. Save it as UTF-8 and import it again. Nothing was stored.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        cause = masked_line(f"{field} {fault['msg']}", 200)
        raise UsageError(f"That is not a file from `threadark work export`: {cause}. Nothing was stored.") from None
