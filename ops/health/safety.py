"""Whether the archive is safe: its backups, and how the last checks ended."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from conversations.lib import clock, home
from conversations.lib.state_files import command
from conversations.truth.writer import timestamp
from ingest.forgotten import sweep_marker
from ops.backups import destinations, generations, seals
from ops.health import checks, nightly, remotes
from ops.health.checks import Check
from ops.health.concerns import Concern, collecting_errors
from ops.health.report import CheckStatus, DestinationStatus, NightlyStatus, RemoteStatus
from ops.sync import remembered

REPAIR = "Run `threadark verify --repair`."
SAME_DISK = "It is on the archive's own disk, and would be lost with it unless some program carries it away."
CopyStatus = TypeVar("CopyStatus", DestinationStatus, RemoteStatus)


@dataclass
class Safety:
    backups: list[DestinationStatus] = field(default_factory=list)
    remotes: list[RemoteStatus] = field(default_factory=list)
    checks: list[CheckStatus] = field(default_factory=list)  # the last verify, and each destination's last drill
    nightly: list[NightlyStatus] = field(default_factory=list)
    has_no_destination: bool = False
    concerns: list[Concern] = field(default_factory=list)


def assess() -> Safety:
    return _Assessment().safety


class _Assessment:
    def __init__(self) -> None:
        self.safety = Safety()
        self.concerns = self.safety.concerns
        self.round: list[nightly.NightlyStep] = []
        self.latest: dict[str, Check] = {}  # by the name of the step
        with collecting_errors(self.concerns):
            self.round = nightly.results()
        self._describe_verification()
        known = destinations.known()
        if known.problem:
            self.concerns.append(Concern.of(known.problem))
        self.safety.has_no_destination = not (known.paths or known.problem or remembered.has_any())
        for place in known.paths:
            with collecting_errors(self.concerns):
                self._describe_destination(place)
        self._report_failed_first_backups(known.paths)
        with collecting_errors(self.concerns):
            for remote in remembered.remotes():
                self._describe_remote(remote)
        self._describe_round()

    def _last(self, kind: checks.Kind, place: checks.Place) -> Check | None:
        """The nightly round stands in for a check that has no record of its own, as in an archive of release 0.1."""
        name = checks.name_of(kind, place)
        for result in self.round:
            if result.step == name and result.ok is not None:
                self.latest[name] = Check(kind, str(place or ""), result.ok, result.summary, result.at)
        with collecting_errors(self.concerns):
            if check := checks.last(kind, place):
                self.latest[name] = check
        return self.latest.get(name)

    def _report_failure(self, check: Check, remedy: str) -> None:
        which = "nightly" if any(result.at == check.at for result in self.round) else "last"
        # Neither a backup nor a drill can pass while the archive itself is damaged.
        if check.kind != "verify" and REPAIR.removesuffix(".") in check.summary:
            remedy = f"{REPAIR} Then run `{command(check.kind, check.place)}`."
        self.concerns.append(Concern(f"The {which} {check.name} failed {check.ago}: {check.summary}", remedy))

    def _add_check(self, check: Check) -> None:
        self.safety.checks.append(CheckStatus(**vars(check), name=check.name, ago=check.ago))

    def _describe_verification(self) -> None:
        if check := self._last("verify", None):
            self._add_check(check)
            if not check.ok:
                # Damage fails that night's backups and drills too, and they stand until they are run again.
                is_nightly = any(result.at == check.at for result in self.round)
                self._report_failure(check, f"{REPAIR} Then run `threadark nightly`." if is_nightly else REPAIR)

    def _describe_destination(self, place: Path) -> None:
        backup = self._last("backup", place)
        held = generations.of_this_machine(place, with_unsealed=True)
        destination = _destination(place, held, backup)
        self.safety.backups.append(_with_disk_noted(destination, place))
        back_up = f"`{command('backup', place)}`"
        give_up = f"If you no longer use it, run `{command('backup', '--remove', place)}`."
        drill = self._last("drill", place)
        if drill and not drill.ok:  # One unplugged disk fails both, and a backup alone would leave this standing.
            back_up += f" and `{command('drill', place)}`"
        remedy = f"Attach its disk, then run {back_up}. {give_up} {destinations.IF_WIPED}"
        if backup and not backup.ok:
            if destination.state != "missing":
                remedy = f"Mend that, then run {back_up}."
            self._report_failure(backup, remedy)
        elif destination.state == "missing":
            self.concerns.append(Concern(f"The backups in {place} have vanished.", remedy))
        elif destination.state == "old":
            self.concerns.append(
                Concern(f"The backup in {place} is old. {destination.note}", f"Run {back_up}. {give_up}")
            )
        if held:
            self._describe_soundness(place, held[0], drill)

    def _describe_soundness(self, place: Path, newest: Path, drill: Check | None) -> None:
        if problem := seals.seal_problem(newest):
            self.concerns.append(Concern.of(problem))
        if drill:
            self._add_check(drill)
            if not drill.ok:
                self._report_failure(drill, f"Run `{command('backup', place)}`, then `{command('drill', place)}`.")

    def _describe_remote(self, remote: remembered.RememberedRemote) -> None:
        address = remote.address
        unattended = self._last("sync", address)
        status, concern = remotes.describe(remote, unattended)
        self.safety.remotes.append(_with_disk_noted(status, Path(address)))
        if concern:
            self.concerns.append(concern)
        if unattended and remotes.is_superseded(unattended, remote):
            del self.latest[unattended.name]
        if drill := self._last("drill", address):
            self._add_check(drill)
            if not drill.ok:
                self._report_failure(drill, f"Mend that, then run `{command('drill', address)}`.")

    def _report_failed_first_backups(self, places: list[Path]) -> None:
        """Such a place was never remembered, and may be a mistyped one."""
        for path in checks.backups_elsewhere(places):
            with collecting_errors(self.concerns):
                check = checks.read(path)
                if check and not check.ok:
                    back_up = command("backup", check.place)
                    self._report_failure(check, f"Mend that, then run `{back_up}`, or back up to another place.")

    def _describe_round(self) -> None:
        for result in self.round:
            step = NightlyStatus(**vars(result), ago=result.ago, superseded=self._is_superseded(result))
            self.safety.nightly.append(step)
            if result.ok is False and not result.has_own_record:
                what = f"The nightly {result.step} failed {result.ago}: {result.summary}"
                self.concerns.append(Concern(what, "Mend that, then run `threadark nightly`."))
        if self.round and clock.distance(self.round[-1].moment) > nightly.LATE:
            remedy = "Run `threadark nightly`. To have it run every day, use cron or keep the server running."
            self.concerns.append(Concern(f"The nightly round last ran {self.round[-1].ago}.", remedy))

    def _is_superseded(self, result: nightly.NightlyStep) -> bool:
        if result.step == "backup":  # There was nowhere to back up to.
            return bool(self.safety.backups or self.safety.remotes)
        if result.step == "forget":
            return not result.ok and not sweep_marker().exists()
        if not result.has_own_record:
            return False
        check = self.latest.get(result.step)
        return check is None or check.at != result.at


def _destination(place: Path, held: list[Path], backup: Check | None) -> DestinationStatus:
    has_failed = backup is not None and not backup.ok
    if not held:
        if _has_vanished(place, backup):
            return DestinationStatus(str(place), "missing", 0, None, "The backups that were there have vanished.")
        return DestinationStatus(
            str(place), "failed" if has_failed else "empty", 0, None, "This machine has made none yet."
        )
    made = generations.made_at(held[0]) or datetime.fromtimestamp(held[0].stat().st_mtime, UTC)
    found = DestinationStatus(str(place), "ok", len(held), timestamp(made), f"The newest was made {clock.ago(made)}.")
    if has_failed:
        found.state = "failed"
    elif clock.distance(made) > checks.OLD:
        found.state = "old"
    return found


def _with_disk_noted(copy: CopyStatus, place: Path) -> CopyStatus:
    """A missing one is left out, since an empty mount point is on the archive's disk too."""
    with suppress(OSError):  # A place that cannot be read is among the problems.
        if copy.state != "missing" and place.is_absolute() and place.stat().st_dev == home.folder().stat().st_dev:
            return replace(copy, same_disk=True, note=f"{copy.note} {SAME_DISK}")
    return copy


def _has_vanished(place: Path, backup: Check | None) -> bool:
    """Asked when this machine has no generation there, as is natural for one that was restored from that place."""
    if backup is None:
        return not generations.in_destination(place, with_unsealed=True)
    return backup.ok or not destinations.is_present(place)
