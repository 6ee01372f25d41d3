"""What a merge did."""

from dataclasses import dataclass, field
from pathlib import Path

from conversations.lib.command import counted
from ops.forgetting import grace


@dataclass(frozen=True)
class MergeFailure:
    """A file that was not merged in full."""

    path: str
    cause: str


@dataclass(frozen=True)
class IndexProblem:
    """A problem that indexing met after the merge."""

    what: str
    remedy: str


@dataclass
class MergeReport:
    archives: list[str]
    journal_entries: int = 0
    # These count logs, once for each archive that has them. `forgotten` also counts those that this merge hid.
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    forgotten: int = 0
    excluded: int = 0
    # These count this archive's threads, which other machines have forgotten.
    hidden: int = 0
    erased: int = 0
    pending: list[grace.PendingForget] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)
    failures: list[MergeFailure] = field(default_factory=list)
    problems: list[IndexProblem] = field(default_factory=list)
    threads: int = 0
    events: int = 0

    def count(self, outcome: str) -> None:
        setattr(self, outcome, getattr(self, outcome) + 1)

    def fail(self, path: Path, cause: object) -> None:
        self.failures.append(MergeFailure(str(path), str(cause)))

    def as_text(self) -> str:
        lines = [
            f"Logs: {self.added:,} added, {self.updated:,} updated, {self.unchanged:,} already held, "
            f"{self.forgotten:,} forgotten, {self.excluded:,} excluded. "
            f"New journal entries: {self.journal_entries:,}. "
            f"The archive holds {counted(self.threads, 'thread')} with {counted(self.events, 'event')}."
        ]
        lines += [str(forget) for forget in self.pending]
        if self.erased:
            lines.append(f"Erased {counted(self.erased, 'forgotten thread')}.")
        lines += [f"Not reached: {place}" for place in self.unreached]
        return "\n".join(lines)
