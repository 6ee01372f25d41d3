"""The time during which another machine's forget only hides, and can be undone here.

It is measured by how long this machine has been up, which no change to its clock affects.
"""

import math
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

from conversations import journal
from conversations.journal.tombstones import LOCAL_TOMBSTONE, Arrival, Forgotten, append_local, log_id
from conversations.lib import config, home, state_files
from conversations.lib.command import counted
from conversations.truth import disk
from ingest.forgotten import sweep_marker

DEFAULT_DAYS = 7
SECONDS_IN_DAY = 86_400
SHOWN_ID = 13
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class Uptime:
    boot: str  # empty where the system does not say
    seconds: float

    def since(self, earlier: "Uptime") -> float:
        """At least this much time has passed, whether or not the machine was restarted in between."""
        if self.boot == earlier.boot and self.seconds >= earlier.seconds:
            return self.seconds - earlier.seconds
        return self.seconds


@dataclass
class WaitedTimes:
    until: Uptime
    seconds: dict[str, float]  # by the id of the tombstone


@dataclass(frozen=True)
class PendingForget:
    id: str  # `forget --undo` takes this, for all of it
    threads: list[str]
    written: list[str]
    days_left: int

    def __str__(self) -> str:
        what = describe_counts(len(self.threads), len(self.written))
        when = f"in {counted(self.days_left, 'day')}" if self.days_left else "by the next `nightly` or `merge`"
        return (
            f"Another machine forgot {what}: hidden here, and to be erased {when}. "
            f"To keep all of it on this machine, run `threadark forget --undo {self.id}`."
        )


def describe_counts(threads: int, written: int) -> str:
    if written:
        return f"{counted(threads, 'thread')} and {counted(written, 'item')} of the journal"
    return counted(threads, "thread")


def uptime() -> Uptime:
    # Both count the time asleep: the first on Linux, and the second on macOS.
    seconds = time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
    return Uptime(BOOT_ID.read_text().strip() if BOOT_ID.exists() else "", seconds)


def pending() -> list[PendingForget]:
    """Lists the forgets that hide something which this archive holds. It writes nothing."""
    truth = home.truth()
    arrivals = Forgotten.in_any(truth).arrivals
    if not arrivals:
        return []
    logs = {log_id(name) for name, _ in truth.logs()}
    written = {entry.body.get("record", entry.id) for entry in journal.entries(truth)}
    waited = _waited(arrivals)
    period = _period()
    found = [
        PendingForget(
            id=arrival.id[:SHOWN_ID],
            threads=sorted(arrival.threads & logs),
            written=sorted(arrival.written & written),
            days_left=max(0, math.ceil((period - waited.seconds[arrival.id]) / SECONDS_IN_DAY)),
        )
        for arrival in arrivals
    ]
    return [forget for forget in found if forget.threads or forget.written]


def expire_due() -> list[Arrival]:
    """Notes how long each arrival has waited, and marks those that have waited long enough for erasure."""
    if not Forgotten.in_any(home.truth()).arrivals:
        return []
    with home.exclusive("grace.lock", on_wait=lambda: None):
        forgotten = Forgotten.in_any(home.truth())
        waited = _waited(forgotten.arrivals)
        state_files.write(_path(), waited)
        if journal.damaged_files(home.truth()):
            return []  # The damaged line may be an undo.
        due = [arrival for arrival in forgotten.arrivals if waited.seconds[arrival.id] >= _period()]
        for arrival in due:
            disk.write_atomically(sweep_marker(), b"")
            body = {"threads": sorted(arrival.threads), "written": sorted(arrival.written)}
            append_local(LOCAL_TOMBSTONE, body | {"spared": sorted(arrival.undone), "ends": arrival.id})
        return due


def _period() -> float:
    return config.number("forget", "grace_days", DEFAULT_DAYS) * SECONDS_IN_DAY


def _path() -> Path:
    return home.state() / "grace.json"


def _waited(arrivals: list[Arrival]) -> WaitedTimes:
    """An arrival that has not been seen before starts now, as all do after a restore."""
    now = uptime()
    remedy = f"Run `rm {shlex.quote(str(_path()))}`, which starts the grace periods of other machines' forgets again."
    before = state_files.read(_path(), WaitedTimes, remedy=remedy) or WaitedTimes(now, {})
    passed = now.since(before.until)
    seconds = {tombstone: earlier + passed for tombstone, earlier in before.seconds.items()}
    return WaitedTimes(now, {arrival.id: seconds.get(arrival.id, 0.0) for arrival in arrivals})
