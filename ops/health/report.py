"""What `status` answers. The fields are its JSON, and `as_text` is what it prints."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from conversations.lib.answers import Answer
from conversations.lib.command import counted
from conversations.masking import masked_line
from ops.backups.destinations import FIRST_BACKUP
from ops.collecting.status import CollectorStatus
from ops.forgetting import grace
from ops.health.concerns import Concern
from retrieval.threads import EMPTY_ARCHIVE
from retrieval.work.answers import CommitmentFacts

MAX_NAMED = 10
MAX_DUE = 5
MAX_UNKNOWN_TYPES = 5
OUTCOMES = {True: "ok", False: "failed", None: "not run"}


@dataclass
class SourceStatus:
    name: str
    threads: int
    events: int
    first_at: str | None
    last_at: str | None
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    unknown_records: dict[str, int] = field(default_factory=dict)  # counts, by the record's type

    def lines(self) -> Iterator[str]:
        threads = counted(self.threads, "thread")
        events = counted(self.events, "event")
        dates = f"{(self.first_at or '')[:10]} to {(self.last_at or '')[:10]}"
        yield f"  {self.name:<14}{threads:>15}{events:>18}{self.output_tokens:>13,} output tokens   {dates}"
        if self.unknown_records:
            types = [f"{name} ×{count:,}" for name, count in self.unknown_records.items()]
            yield f"    kept but not understood: {_first_few(types, MAX_UNKNOWN_TYPES)}"


@dataclass
class DestinationStatus:
    path: str
    state: Literal["ok", "old", "failed", "missing", "empty"]
    generations: int  # of this machine
    last_at: str | None
    note: str
    same_disk: bool = False  # as the archive


@dataclass
class RemoteStatus:
    address: str
    state: Literal["ok", "old", "failed", "missing"]
    last_at: str | None  # when a sync last ended well
    note: str
    same_disk: bool = False  # as the archive


@dataclass
class CheckStatus:
    """How the last verify, or a destination's last drill, ended."""

    kind: str
    place: str
    ok: bool
    summary: str
    at: str
    name: str
    ago: str


@dataclass
class NightlyStatus:
    """How one step of the last nightly round ended."""

    step: str
    ok: bool | None  # None: it was not run
    summary: str
    at: str
    ago: str
    superseded: bool  # It has since been run again, or given up.


@dataclass
class ArchiveStatus(Answer):
    home: str
    threads: int = 0
    events: int = 0
    sources: list[SourceStatus] = field(default_factory=list)
    semantic: dict[str, object] | None = None
    backups: list[DestinationStatus] = field(default_factory=list)
    has_no_destination: bool = False
    checks: list[CheckStatus] = field(default_factory=list)
    nightly: list[NightlyStatus] = field(default_factory=list)
    pending_forgets: list[grace.PendingForget] = field(default_factory=list)
    commitments: list[CommitmentFacts] = field(default_factory=list)  # that are due
    collectors: list[CollectorStatus] = field(default_factory=list)  # that are on
    problems: list[Concern] = field(default_factory=list)
    encrypted: bool = False
    remotes: list[RemoteStatus] = field(default_factory=list)

    def standing_nightly(self) -> list[NightlyStatus]:
        """Lists the steps of the last round that nothing has superseded."""
        return [step for step in self.nightly if not step.superseded]

    def is_all_on_one_disk(self) -> bool:
        return all(backup.same_disk for backup in self.backups) and all(remote.same_disk for remote in self.remotes)

    def as_text(self) -> str:
        lines = [*self._content_lines(), *(collector.line() for collector in self.collectors), *self._safety_lines()]
        if not (self.threads or self.problems or self.pending_forgets):
            lines.append(EMPTY_ARCHIVE)
        lines += self._forget_lines()
        lines += self._commitment_lines()
        for problem in self.problems:
            lines += ["", f"Problem: {problem.what}", f"  {problem.remedy}"]
        return "\n".join(lines)

    def _content_lines(self) -> Iterator[str]:
        encrypted = ", encrypted" if self.encrypted else ""
        yield f"{self.home}: {counted(self.threads, 'thread')}, {counted(self.events, 'event')}{encrypted}"
        for source in self.sources:
            yield from source.lines()
        if self.threads and self.semantic:
            yield str(self.semantic["note"])

    def _safety_lines(self) -> Iterator[str]:
        if self.threads and self.has_no_destination:
            yield f"There is no backup. {FIRST_BACKUP}"
        for backup in self.backups:
            yield f"Backups in {backup.path}: {backup.state}. {backup.note}"
        for remote in self.remotes:
            yield f"Remote {remote.address}: {remote.state}. {remote.note}"
        standing = self.standing_nightly()
        step_names = [step.step for step in standing]
        for check in self.checks:
            if check.name not in step_names:
                yield f"Last {check.name}: {OUTCOMES[check.ok]}, {check.ago}."
        for step in standing:
            yield f"Nightly {step.step}: {OUTCOMES[step.ok]}, {step.ago}."

    def _forget_lines(self) -> Iterator[str]:
        for pending in self.pending_forgets:
            yield ""
            yield str(pending)
            if pending.threads:
                yield f"  {_first_few(pending.threads, MAX_NAMED)}"

    def _commitment_lines(self) -> Iterator[str]:
        if not self.commitments:
            return
        yield ""
        yield f"Due: {counted(len(self.commitments), 'commitment')}. `threadark work commitments` has all."
        for commitment in self.commitments[:MAX_DUE]:
            yield f"  {commitment.due}  {masked_line(commitment.text, 100)}"


def _first_few(names: list[str], most: int) -> str:
    shown = ", ".join(names[:most])
    return f"{shown}, …" if len(names) > most else shown
