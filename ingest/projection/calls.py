"""Pairs each tool call with its result, which may come many events later, or in a later pass."""

import posixpath
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from conversations import models
from conversations import provider as api
from conversations.models import Outcome
from conversations.models.fields import pack
from ingest.extract import failures
from ingest.projection import bulk
from ingest.projection.batch import Batch

ARCHIVE_TOOL = re.compile(r"(?:^|[\W_])(?:thread_(?:search|read|handoff)|memory_(?:search|read)|work_resume)$")
ARCHIVE_COMMAND = re.compile(
    r"(?:^(?:command|cmd): |[;&|(/] ?| run )threadark (?:search|read|handoff|memory (?:search|show|core))\b",
    re.MULTILINE,
)
ECHO = models.Event.ECHO
MAX_OPEN_CALLS = 200
ABSOLUTE_PATH = re.compile(r"[/~\\]|[A-Za-z]:")


class OpenCall(NamedTuple):
    """A tool call whose outcome has not come yet. It is saved as a JSON list."""

    address: int
    tool: str
    label: str
    began: float | None  # a timestamp
    is_edit: bool  # whether it changes files unless it fails
    process: str  # that it waits for, if an earlier call started one
    hides_exit_code: bool = False


@dataclass
class OpenCalls:
    unanswered: dict[str, OpenCall] = field(default_factory=dict)  # by call id
    running: dict[str, OpenCall] = field(default_factory=dict)  # by the process that each has started

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "OpenCalls":
        return cls(
            unanswered={call_id: OpenCall(*call) for call_id, call in saved["unanswered"].items()},
            running={process: OpenCall(*call) for process, call in saved["running"].items()},
        )


class CallWriter:
    def __init__(self, batch: Batch, calls: OpenCalls) -> None:
        self.batch = batch
        self.unanswered = calls.unanswered
        self.running = calls.running

    def write_call(self, event: api.Event, address: int, project: str) -> None:
        """Also labels a call to this archive."""
        if ARCHIVE_TOOL.search(event.tool) or ("threadark " in event.text and ARCHIVE_COMMAND.search(event.text)):
            event.label = ECHO
        is_edit = any(touch.operation in models.CHANGES for touch in event.touches)
        hides_exit_code = failures.hides_exit_code(event.command)
        call = OpenCall(address, event.tool, event.label, _timestamp(event), is_edit, event.process, hides_exit_code)
        _remember(self.unanswered, _call_id(event), call)
        continued = self.running.get(event.process)
        row = bulk.CallRow(
            event_id=address,
            result_id=None,
            continues_id=continued.address if continued else None,
            outcome=Outcome.NO_RESULT.value,
            duration_ms=None,
            is_shell=int(bool(event.command)),
            directory=_directory(event.cwd or project, event.directory),
            command=pack(event.command),
        )
        self.batch.add(models.Call, row)

    def write_result(self, event: api.Event, address: int | None, is_superseded: bool) -> None:
        """Also tells the result which tool it came from. One without text has no address, since it is not stored."""
        call = self.unanswered.get(_call_id(event))
        if call is None:
            return
        if not is_superseded:
            del self.unanswered[_call_id(event)]
        event.tool = event.tool or call.tool
        if call.label == ECHO:
            event.label = ECHO
        if event.unfinished:
            outcome = Outcome.FAILED if event.failed else Outcome.NO_RESULT
            self.batch.add_ending(bulk.Ending(call.address, address, outcome.value, None))
            if event.process and not call.process:
                _remember(self.running, event.process, call)
            return
        self._end(call, event, address)
        if first_call := self.running.pop(call.process, None):
            self._end(first_call, event, None)

    def _end(self, call: OpenCall, result: api.Event, result_address: int | None) -> None:
        if result.failed and call.is_edit:
            self.batch.take_back_changes(call.address, result.text)
        has_failed = result.failed or (call.hides_exit_code and failures.reports_failure(result.text))
        outcome = Outcome.FAILED if has_failed else Outcome.WORKED
        self.batch.add_ending(bulk.Ending(call.address, result_address, outcome.value, _duration_ms(call, result)))


def _call_id(event: api.Event) -> str:
    """A result without an id answers its agent's latest call without one."""
    return event.call_id or f"/{event.agent or ''}"


def _remember(calls: dict[str, OpenCall], key: str, call: OpenCall) -> None:
    calls.pop(key, None)  # An id that is used again must not be the first to be dropped.
    calls[key] = call
    if len(calls) > MAX_OPEN_CALLS:
        del calls[next(iter(calls))]


def _directory(cwd: str, named: str) -> str:
    if not named:
        return cwd
    return named if ABSOLUTE_PATH.match(named) else posixpath.normpath(posixpath.join(cwd, named))


def _timestamp(event: api.Event) -> float | None:
    return event.at.timestamp() if event.at else None


def _duration_ms(call: OpenCall, result: api.Event) -> int | None:
    """A source that gives a call and its result the same time has not timed it."""
    ended = _timestamp(result)
    if call.began is None or ended is None or ended <= call.began:
        return None
    return round((ended - call.began) * 1000)
