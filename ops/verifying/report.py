"""What `verify` found, and what a repair did."""

from dataclasses import dataclass, field

from conversations.lib.command import counted


@dataclass
class VerifyReport:
    problems: list[str] = field(default_factory=list)  # what is wrong now, after any repair
    unchecked: list[str] = field(default_factory=list)  # checks that could not be run, and why
    repaired: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # what this repair could not bring back as it was
    logs: int = 0
    blobs: int = 0
    threads: int = 0  # that were compared with a fresh projection
    events: int = 0

    def as_text(self) -> str:
        totals = (
            f"Read {counted(self.logs, 'log')} and {counted(self.blobs, 'blob')}, and compared "
            f"{counted(self.events, 'event')} in {counted(self.threads, 'thread')} with the index."
        )
        return "\n".join([*self.repaired, *self.lost, *self.problems, *self.unchecked, totals])
