"""The user's word on their work. It goes into the journal, and so outlives the grouping that it corrects."""

import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from conversations import access, index, journal
from conversations.lib import validation
from conversations.lib.errors import NotFoundError, UsageError
from conversations.models.work import WrittenActivity
from conversations.truth.writer import now
from retrieval.work import commitments, grouping, projector
from retrieval.work.activity import CHECKPOINT
from retrieval.work.commitments import Commitment
from retrieval.work.grouping import Member, Stream

MAX_CHECKPOINT = 4000
MAX_TITLE = 200
MIN_ID = 4  # characters that name a commitment


def checkpoint(text: str, project: str) -> WrittenActivity:
    text = validation.text("The checkpoint", text, MAX_CHECKPOINT)
    if not text:
        raise UsageError("A checkpoint needs a text. Nothing was stored.")
    start = now()
    body = {
        "kind": CHECKPOINT,
        "project": validation.path("project", project),
        "start": start,
        "text": text,
        "by": access.current().name,
    }
    entry = journal.append(projector.ACTIVITY, body)
    return projector.activity_row(entry, datetime.fromisoformat(start))


def rename(stream: Stream, title: str) -> None:
    title = validation.line("The title", title, MAX_TITLE)
    journal.append(projector.STREAM, _correction(stream, stream.members, title=title))


def archive(stream: Stream, *, archived: bool) -> None:
    journal.append(projector.STREAM, _correction(stream, stream.members, archived=archived))


def split(stream: Stream, first: int, *, only: bool = False) -> str:
    """Moves the episode with that number, from 1, and those after it to a new stream, and returns its id."""
    count = len(stream.members)
    last = first if only else count
    leaving = stream.members[first - 1 : last]
    staying = stream.members[: first - 1] + stream.members[last:]
    if first < 1 or not leaving or not staying:
        raise UsageError(f"That would not leave two streams: of its {count} episodes, some must stay.")
    new = Stream(grouping.new_id(stream.project, secrets.token_hex()), stream.project)
    with journal.writing() as write:
        write(projector.STREAM, _correction(stream, staying), None)
        write(projector.STREAM, _correction(new, leaving), None)
    return new.id


def merge(stream: Stream, other: Stream) -> None:
    if stream.id == other.id or stream.project != other.project:
        raise UsageError("Only two different streams of one project can be merged.")
    journal.append(projector.STREAM, _correction(stream, stream.members + other.members))


def set_state(name: str, state: str) -> Commitment:
    """Marks the commitment whose id is, or starts with, `name`."""
    with index.reading() as has_archive:
        candidates = commitments.current() if has_archive and len(name) >= MIN_ID else []
        fitting = [commitment for commitment in candidates if commitment.id.startswith(name)]
        if len(fitting) != 1:
            raise NotFoundError("No commitment has that id. `threadark work commitments --all` lists them.")
        (commitment,) = fitting
        body = {"commitment": commitment.id, "state": state, "project": commitment.project, "thread": commitment.thread}
        if state == commitments.OPEN and (commits := commitments.commits_since(commitment.project, commitment.at)):
            body["last_commit"] = commits[-1].start.isoformat()
    journal.append(projector.COMMITMENT, body)
    commitment.state = state
    commitment.closed_by = None
    return commitment


def _correction(stream: Stream, members: Iterable[Member], **changes: Any) -> dict[str, Any]:
    """Returns the body of an entry that keeps these episodes in the stream, however they would be grouped."""
    times = [member.episode.start.isoformat() for member in members]
    return {"stream": stream.id, "project": stream.project, "episodes": times, **changes}
