"""Turns the journal's entries about work into rows of the index."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

from conversations.index.projecting import Projector
from conversations.journal import JournalEntry
from conversations.models.work import CommitmentChange, ImportedCommitment, StreamCorrection, WorkRow, WrittenActivity
from conversations.provider import as_list, as_str, moment

# The kinds of entry.
ACTIVITY = "activity"
STREAM = "stream"
COMMITMENT = "commitment"


def activity_row(entry: JournalEntry, start: datetime) -> WrittenActivity:
    body = entry.body
    return WrittenActivity(
        **_shared_fields(entry),
        kind=as_str(body.get("kind")),
        start=start,
        end=max(start, moment(body.get("end")) or start),
        text=as_str(body.get("text")),
        branch=as_str(body.get("branch")),
        thread_uid=as_str(body.get("thread")),
        files=_strings(body.get("files")),
        urls=_strings(body.get("urls")),
    )


def _correction_row(entry: JournalEntry) -> StreamCorrection:
    title = entry.body.get("title")
    is_archived = entry.body.get("archived")
    return StreamCorrection(
        **_shared_fields(entry),
        stream=as_str(entry.body.get("stream")),
        episodes=_strings(entry.body.get("episodes")),
        title=None if title is None else as_str(title),
        is_archived=None if is_archived is None else bool(is_archived),
        horizon=datetime.fromisoformat(entry.position.horizon),
    )


def _imported_commitment_row(entry: JournalEntry, said_at: datetime) -> ImportedCommitment:
    body = entry.body
    return ImportedCommitment(
        **_shared_fields(entry),
        commitment=as_str(body.get("commitment")),
        origin=as_str(body.get("kind")),
        said_at=said_at,
        text=as_str(body.get("text")),
        due=_day(body.get("due")),
        thread_uid=as_str(body.get("thread")),
        state=as_str(body.get("state")),
    )


def _change_row(entry: JournalEntry) -> CommitmentChange:
    return CommitmentChange(
        **_shared_fields(entry),
        commitment=as_str(entry.body.get("commitment")),
        state=as_str(entry.body.get("state")),
        last_commit_at=moment(entry.body.get("last_commit")),
    )


def _shared_fields(entry: JournalEntry) -> dict[str, Any]:
    horizon, setbacks, at, step = entry.position
    return {
        "entry_id": entry.id,
        "position": f"{horizon} {setbacks:09} {at} {step:09} {entry.id}",
        "written_at": datetime.fromisoformat(entry.at),
        "project": as_str(entry.body.get("project")),
    }


def _strings(value: object) -> list[str]:
    return [item for item in as_list(value) if isinstance(item, str)]


def _day(value: object) -> date | None:
    try:
        return date.fromisoformat(as_str(value))
    except ValueError:
        return None


def _rows_of(subject: str, entries: list[JournalEntry]) -> Iterator[WorkRow]:
    for entry in entries:
        start = moment(entry.body.get("start"))
        if entry.kind == STREAM:
            yield _correction_row(entry)
        elif entry.kind == COMMITMENT and "text" not in entry.body:
            yield _change_row(entry)
        elif entry.kind == COMMITMENT and start:
            yield _imported_commitment_row(entry, start)
        elif entry.kind == ACTIVITY and start:
            yield activity_row(entry, start)


# No entry alters another's row, so each is a subject by itself.
PROJECTOR = Projector(kinds=(ACTIVITY, STREAM, COMMITMENT), subject_of=lambda entry: entry.id, rows_of=_rows_of)
