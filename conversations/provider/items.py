"""What a parser makes of records.

Where an item has an `agent`, it belongs to that sub-agent, written inline in its parent's file, and `agent` becomes the
session id of a thread of its own.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from conversations.provider.parser import Record

EVENTS_PER_LINE = 100

Kind = Literal["user", "assistant", "thinking", "tool", "tool_result", "summary", "system"]
Operation = Literal["edit", "write", "delete", "read", "search", "run"]


class Touch(NamedTuple):
    """A path that a tool call named. A relative one is taken from the event's `cwd`."""

    path: str
    operation: Operation


@dataclass(slots=True)
class Event:
    """Only what a person typed has the kind `user`. An event without text is dropped, unless it is a tool call."""

    kind: Kind
    text: str
    at: datetime | None = None
    _: KW_ONLY
    # The source's own id. Events with the same id and text are one event, replayed: in this thread or in another.
    id: str | None = None
    # A word or two on what this is. A `system` event labelled "task" or "document" is shown as a prompt would be.
    label: str = ""
    tool: str = ""
    call_id: str = ""  # pairs a `tool_result` with its `tool`
    failed: bool = False
    touches: Sequence[Touch] = ()
    model: str = ""
    cwd: str = ""
    branch: str = ""
    abandoned: bool = False  # on a branch that the user left, or replaced by a later version
    inherited: bool = False  # known to be copied from the thread that this one was forked from
    agent: str | None = None
    # Where the event comes from, if not from the record being fed. Needed in `Parser.finish`.
    record: "Record | None" = None
    command: str = ""  # the shell command that a `tool` runs, whole
    directory: str = ""  # where a `tool` runs, if not in `cwd`. A relative one is taken from `cwd`
    unfinished: bool = False  # a `tool_result` that came before its command had ended
    # The harness's id for a running command: on the unfinished result that gives it, and on a `tool` that waits for it.
    process: str = ""


@dataclass(slots=True)
class Usage:
    """Tokens of one reply. Of all reports with the same `id` in a source, the one with the most output counts.

    `input` leaves out cached tokens, and `output` includes reasoning.
    """

    id: str
    at: datetime | None
    model: str
    _: KW_ONLY
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # the part of `cache_write` that is kept for an hour, which costs more
    inherited: bool = False
    agent: str | None = None


@dataclass(slots=True, kw_only=True)
class Facts:
    """What is known of the thread as a whole. The first project stands; for the rest, the last value does."""

    project: str = ""
    branch: str = ""
    model: str = ""
    at: datetime | None = None  # a time at which the thread was active
    parent: str = ""  # a session id
    is_agent: bool = False
    is_noise: bool = False  # the harness talking to itself: kept and readable, but not listed
    agent: str | None = None
    remote: str = ""  # the URL of the project's `origin`
    commit: str = ""  # the whole id of a commit that was checked out there


@dataclass(slots=True)
class Title:
    """The title with the highest rank wins, and among equals the last. Without any, the first prompts give one.

    It is this thread's, unless `session` names another session or `anchor` an `Anchor` in any thread.
    """

    text: str
    rank: int = 1
    _: KW_ONLY
    session: str | None = None
    anchor: str | None = None
    agent: str | None = None


@dataclass(slots=True)
class Anchor:
    """An id by which a `Title` in another file may point at this thread."""

    id: str


@dataclass(slots=True)
class Reclassify:
    """A later record shows that an earlier event is of another kind. `event` is from `Record.event_number`."""

    event: int
    kind: Kind
    label: str = ""


@dataclass(slots=True)
class Abandon:
    """A later record shows that the user went back: an earlier event, and all since, are on a branch that was left.

    `first` is from `Record.event_number`. If that event was dropped, the record's next one stands in for it.
    """

    first: int

    @property
    def candidates(self) -> range:
        return range(self.first, (self.first // EVENTS_PER_LINE + 1) * EVENTS_PER_LINE)


@dataclass(slots=True)
class Unknown:
    """A type of record that the parser does not know. It is kept anyway, and counted."""

    type: str
    record: "Record | None" = None  # as for an event; it lets drift be noticed, and sampled
    is_bookkeeping: bool = False  # It is plainly no part of the conversation, so its prose is no sign of drift.


Item = Event | Usage | Facts | Title | Anchor | Reclassify | Abandon | Unknown
