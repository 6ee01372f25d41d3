"""What a sync did."""

from dataclasses import dataclass, field

from conversations.lib.command import counted
from ops.merging.report import MergeReport

LOSS_WARNING = "Keep the passphrase safe: if you lose it, you lose the remote, and nobody can open it for you."


@dataclass(frozen=True)
class SyncFailure:
    what: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.what} {self.remedy}"


@dataclass(frozen=True)
class SyncedMachine:
    id: str
    name: str
    logs: int
    is_this_one: bool


@dataclass
class SyncReport:
    remote: str
    is_new: bool = False  # This sync created the remote.
    sent: int = 0  # logs
    sent_entries: int = 0
    removed: int = 0  # logs that this machine took off the remote
    received: MergeReport = field(default_factory=lambda: MergeReport([]))
    retired: str = ""
    remaining: list[str] = field(default_factory=list)  # what is forgotten, yet still on the remote, and whose it is
    failures: list[SyncFailure] = field(default_factory=list)
    machines: list[SyncedMachine] = field(default_factory=list)
    requests: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0

    def fail(self, what: str, remedy: str) -> None:
        if (failure := SyncFailure(what, remedy)) not in self.failures:
            self.failures.append(failure)

    def as_text(self) -> str:
        merged = self.received
        sent = _amount(self.sent, self.sent_entries, self.bytes_sent)
        received = _amount(merged.added + merged.updated, merged.journal_entries, self.bytes_received)
        lines = [f"Created the remote. {LOSS_WARNING}"] if self.is_new else []
        lines.append(f"{self.remote}: sent {sent}, and received {received}.")
        if merged.excluded:
            lines.append(f"Left out {counted(merged.excluded, 'log')}, which this machine excludes.")
        lines += map(str, merged.pending)
        if merged.erased:
            lines.append(f"Erased {counted(merged.erased, 'forgotten thread')}.")
        if self.removed:
            lines.append(f"Removed {counted(self.removed, 'forgotten log')} from the remote.")
        if self.retired:
            lines.append(f"Retired {self.retired}, and removed its objects.")
        lines += [f"Not reached: {place}" for place in [*merged.unreached, *self.remaining]]
        machines = counted(len(self.machines), "machine")
        lines.append(f"The archive holds {counted(merged.threads, 'thread')}. The remote is shared by {machines}.")
        return "\n".join(lines)


def _amount(logs: int, entries: int, size: int) -> str:
    counts = [counted(count, noun) for count, noun in ((logs, "log"), (entries, "journal item")) if count]
    amount = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"
    return f"{' and '.join(counts)} ({amount})" if counts else "nothing"
