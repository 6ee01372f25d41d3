"""The answer to "is my history safe?": whether it is captured, verified, backed up and drilled, when and where."""

from contextlib import suppress
from dataclasses import dataclass

from conversations import index
from conversations.lib import clock, home
from conversations.lib.errors import ArchiveError
from conversations.lib.jobs import Job
from conversations.lib.state_files import command
from conversations.models import Problem
from ops.backups.destinations import FIRST_BACKUP
from ops.health.checks import OLD
from ops.health.report import ArchiveStatus, CheckStatus, DestinationStatus, RemoteStatus


@dataclass(frozen=True)
class Safeguard:
    name: str
    state: str  # "ok", or a word for what is wrong
    place: str
    note: str  # with its age
    remedy: str = ""  # for when it is not ok

    @property
    def holds(self) -> bool:
        return self.state == "ok"


def of(status: ArchiveStatus, capture: Job) -> list[Safeguard]:
    """Each destination has a backup and a drill of its own, and each remote a sync and a drill."""
    checks = {(check.kind, check.place): check for check in status.checks}
    truth = str(home.truth().manifest.parent)
    found = [_captured(capture, truth), _checked("Verified", truth, checks.get(("verify", "")), command("verify"))]
    for backup in status.backups:
        drill = checks.get(("drill", backup.path))
        found += [_backed_up(backup), _checked("Drilled", backup.path, drill, command("drill", backup.path))]
    for remote in status.remotes:
        drill = checks.get(("drill", remote.address))
        found += [_synced(remote), _checked("Drilled", remote.address, drill, command("drill", remote.address))]
    if status.has_no_destination:
        found += [
            Safeguard("Backed up", "never", "", "There is no backup.", FIRST_BACKUP),
            Safeguard("Drilled", "never", "", "A drill proves that a backup can be restored, so it needs one first."),
        ]
    elif not (status.backups or status.remotes):
        found.append(Safeguard("Backed up", "unknown", "", "Its backups cannot be listed. See the problems below."))
    return found


def _captured(job: Job, place: str) -> Safeguard:
    if job.error:
        return Safeguard("Captured", "failed", place, "The last ingest failed.", "Run `threadark ingest`.")
    if _has_unread_sources():
        return Safeguard("Captured", "partly", place, "Something could not be taken in. See the problems below.")
    if job.is_running:
        return Safeguard("Captured", "ok", place, "New conversations are being taken in now.")
    if not job.at:
        return Safeguard("Captured", "waiting", place, "The server has not yet looked for new conversations.")
    return Safeguard("Captured", "ok", place, f"New conversations were looked for {clock.ago(clock.parse(job.at))}.")


def _has_unread_sources() -> bool:
    with suppress(ArchiveError), index.reading() as has_archive:  # An unreadable index is among the problems.
        return has_archive and Problem.objects.exclude(source="").exists()
    return False


def _checked(name: str, place: str, check: CheckStatus | None, rerun: str) -> Safeguard:
    remedy = f"Run `{rerun}`."
    if check is None:
        return Safeguard(name, "never", place, "This has not been done yet.", remedy)
    note = f"Checked {check.ago}. {check.summary}"
    if not check.ok:
        return Safeguard(name, "failed", place, note)  # Its remedy depends on the cause, and is among the problems.
    is_old = clock.distance(clock.parse(check.at)) > OLD
    return Safeguard(name, "old" if is_old else "ok", place, note, remedy)


def _backed_up(backup: DestinationStatus) -> Safeguard:
    return Safeguard("Backed up", backup.state, backup.path, backup.note, f"Run `{command('backup', backup.path)}`.")


def _synced(remote: RemoteStatus) -> Safeguard:
    remedy = f"Run `{command('sync', remote.address)}`." if remote.state == "old" else ""  # The rest are problems.
    return Safeguard("Synced", remote.state, remote.address, remote.note, remedy)
