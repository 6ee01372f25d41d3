"""The user's word on their work. It goes into the journal, and so outlives the grouping that it corrects."""

import secrets
from collections.abc import Iterable
from typing import Any

from conversations import access, journal
from conversations.lib import validation
from conversations.lib.errors import NotFoundError, UsageError
from conversations.truth.writer import now
from retrieval.work import commitments, grouping, written
from retrieval.work.activity import CHECKPOINT
from retrieval.work.commitments import Commitment
from retrieval.work.grouping import Member, Stream

MAX_CHECKPOINT = 4000
MAX_TITLE = 200


def checkpoint(text: str, project: str) -> journal.Entry:
    if not (text := validation.text("The checkpoint", text, MAX_CHECKPOINT)):
        raise UsageError("A checkpoint needs a text. Nothing was stored.")
    body = {"kind": CHECKPOINT, "project": validation.path("project", project), "start": now(), "text": text}
    return journal.append(written.ACTIVITY, body | {"by": access.current().name})


def rename(stream: Stream, title: str) -> None:
    journal.append(
        written.STREAM, _pinning(stream, stream.members, title=validation.line("The title", title, MAX_TITLE))
    )


def archive(stream: Stream, *, archived: bool) -> None:
    journal.append(written.STREAM, _pinning(stream, stream.members, archived=archived))


def split(stream: Stream, first: int, *, only: bool = False) -> str:
    """Moves the episode with that number, from 1, and those after it to a new stream, and returns its id."""
    leaving = stream.members[first - 1 : first if only else None] if first > 0 else []
    if not 0 < len(leaving) < len(stream.members):
        raise UsageError(f"That would not leave two streams: of its {len(stream.members)} episodes, some must stay.")
    new = Stream(grouping.new_id(stream.project, secrets.token_hex()), stream.project)
    with journal.writing() as write:
        write(written.STREAM, _pinning(stream, (m for m in stream.members if all(m is not o for o in leaving))), None)
        write(written.STREAM, _pinning(new, leaving), None)
    return new.id


def merge(stream: Stream, other: Stream) -> None:
    if stream.id == other.id or stream.project != other.project:
        raise UsageError("Only two different streams of one project can be merged.")
    journal.append(written.STREAM, _pinning(stream, [*stream.members, *other.members]))


def set_state(name: str, state: str, *, has_index: bool) -> Commitment:
    fitting = [own for own in commitments.current(has_index=has_index) if len(name) >= 4 and own.id.startswith(name)]
    if len(fitting) != 1:
        raise NotFoundError("No commitment has that id. `threadark work commitments --all` lists them.")
    (own,) = fitting
    body = {"commitment": own.id, "state": state, "project": own.project, "thread": own.thread}
    if state == commitments.OPEN and (commits := commitments.commits_since(own.project, own.at, has_index=has_index)):
        body["last_commit"] = commits[-1].start.isoformat()
    journal.append(written.COMMITMENT, body)
    own.state = state
    own.closed_by = None
    return own


def _pinning(stream: Stream, members: Iterable[Member], **changes: Any) -> dict[str, Any]:
    times = [member.episode.start.isoformat() for member in members]
    return {"stream": stream.id, "project": stream.project, "episodes": times, **changes}
