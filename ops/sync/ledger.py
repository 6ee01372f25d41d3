"""How far each log has been synced with one remote. Losing this costs a download, and nothing else."""

import copy
import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from conversations.lib import home, state_files
from conversations.truth.reader import MAX_COMMIT_BYTES, LogReader
from ops.sync.remembered import RememberedRemote


@dataclass
class LogProgress:
    stamp: str = ""  # of this archive's file, when sending last found nothing more to do
    # The remote holds all that this archive's log held when it had this last commit, in these machines' folders.
    end: str = ""
    held_by: list[str] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)  # the version of each machine's copy that was last merged
    is_left_out: bool = False  # of this archive, by its exclusions


@dataclass
class Ledger:
    machine: str
    logs: dict[str, LogProgress] = field(default_factory=dict)
    policy: int = 0  # the stamp of the exclusions that logs were left out by
    swept: str = ""  # a digest of the forgets that there were at the last sweep
    answered: dict[str, str] = field(default_factory=dict)  # by machine, the last list whose wants were checked

    def of(self, name: str) -> LogProgress:
        return self.logs.setdefault(name, LogProgress())

    def start_again(self, name: str) -> None:
        """Has every copy of a log merged anew. It is then sent, unless one of them holds all of it."""
        self.logs[name] = LogProgress()


class LedgerFile:
    def __init__(self, remote: RememberedRemote) -> None:
        self.path: Path = remote.folder / "ledger.json"
        remedy = f"Run {state_files.removal(self.path)}, and the next sync compares everything again."
        self.saved = state_files.read(self.path, Ledger, remedy=remedy)

    def ledger_for(self, machine: str) -> Ledger:
        return copy.deepcopy(self.saved) if self.saved and self.saved.machine == machine else Ledger(machine)

    def save(self, ledger: Ledger) -> None:
        if ledger != self.saved:
            state_files.write(self.path, ledger)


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
