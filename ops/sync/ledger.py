"""How far each log has been synced with one remote. Losing this costs a download, and nothing else."""

import hashlib
import os
from dataclasses import dataclass, field

from conversations.lib import home, state_files
from conversations.truth.reader import MAX_COMMIT_BYTES, LogReader
from ops.sync.remembered import RememberedRemote

FILE = "ledger.json"


@dataclass
class LogProgress:
    stamp: str = ""  # of this archive's file, when sending last found nothing more to do
    # The remote holds all that this archive's log held when it had this last commit, in these machines' folders.
    end: str = ""
    held_by: list[str] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)  # the version of each machine's copy that was last merged
    is_left_out: bool = False  # of this archive, by its exclusions

    def rely_on_nothing(self) -> None:
        """Has the log sent, unless a copy that is merged before then turns out to hold all of it."""
        self.stamp = ""
        self.end = ""
        self.held_by = []


@dataclass
class Ledger:
    machine: str
    logs: dict[str, LogProgress] = field(default_factory=dict)
    policy: int = 0  # the stamp of the exclusions that logs were left out by
    swept: str = ""  # a digest of the forgets that there were at the last sweep
    answered: dict[str, str] = field(default_factory=dict)  # by machine, the last list whose wants were checked

    def of(self, name: str) -> LogProgress:
        return self.logs.setdefault(name, LogProgress())

    def start_again(self, name: str, *, without: str = "") -> None:
        """Has each machine's copy of a log merged anew. It is then sent, unless one of them holds all of it."""
        merged = self.of(name).merged
        self.logs[name] = LogProgress(merged={without: merged[without]} if without in merged else {})

    @classmethod
    def load(cls, remote: RememberedRemote) -> "Ledger":
        saved = _read(remote)
        return saved if saved and saved.machine == remote.machine else cls(remote.machine)

    def save(self, remote: RememberedRemote) -> None:
        if self != _read(remote):
            state_files.write(remote.folder / FILE, self)


def _read(remote: RememberedRemote) -> Ledger | None:
    remedy = f"Run {state_files.removal(remote.folder / FILE)}, and the next sync compares everything again."
    return state_files.read(remote.folder / FILE, Ledger, remedy=remedy)


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


def end_of(log: LogReader) -> str:
    """A digest of the last commit line, which an append changes, and a scrub or a compaction does not."""
    start = log.file.seek(max(0, log.committed - MAX_COMMIT_BYTES))
    last = log.file.read(log.committed - start).rstrip(b"\n").rpartition(b"\n")[2]
    return hashlib.sha256(last).hexdigest()[:16] if last else ""


def end_here(name: str) -> str:
    with LogReader(home.truth(), name) as log:
        return end_of(log)
