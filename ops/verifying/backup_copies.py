"""The backups that a repair can draw on, and the blobs in them."""

from contextlib import ExitStack
from pathlib import Path

from conversations import journal
from conversations.lib.errors import ArchiveError
from conversations.lib.state_files import DamagedFileError
from conversations.truth import disk
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.backups import destinations, generations
from ops.sync import remembered
from ops.sync.opening import remote_truths
from ops.verifying.report import VerifyReport


def reachable() -> list[Path]:
    """Lists this machine's generations before any other's, and within a destination the newest first."""
    # Lines have their own checksums, so a generation that has lost its seal is as good a source as any.
    places = destinations.known().paths
    found = [path for place in places for path in generations.in_destination(place, with_unsealed=True)]
    return sorted(filter(generations.can_open, found), key=lambda path: path.parent.name != journal.writer_id())


def latest_of_this_machine() -> list[Truth]:
    """Gives the truth of this machine's newest generation in each destination that can be reached."""
    latest: dict[Path, Path] = {}
    for path in reachable():
        if path.parent.name == journal.writer_id():
            latest.setdefault(path.parent, path)
    return [Truth(path / "truth") for path in latest.values()]


def line_count(truth: Truth, name: str) -> int:
    try:
        with LogReader(truth, name) as log:
            return log.line_count()
    except OSError:
        return 0


class BackupCopies:
    def __init__(self, truth: Truth, report: VerifyReport) -> None:
        self.truth = truth
        self.report = report
        self.backups = [Truth(path / "truth") for path in reachable()]
        self.latest = latest_of_this_machine()
        report.unchecked += [
            f"No backup was found in {destination}, so the repair could not use it."
            for destination in destinations.known().paths
            if not generations.in_destination(destination, with_unsealed=True)
        ]

    def add_remotes(self, connections: ExitStack, names: set[str]) -> None:
        """Draws on the remotes too, for the named logs and for any blob, until `connections` is closed."""
        try:
            remotes = remembered.remotes()
        except DamagedFileError as error:
            self.report.unchecked.append(str(error))
            return
        for remote in remotes:
            try:
                for truth in connections.enter_context(remote_truths(remote.address, may_ask=True)):
                    truth.leave_out_unreadable(names)
                    self.backups.append(truth)
            except ArchiveError as error:
                self.report.unchecked.append(f"The repair could not use {remote.address}. {error}")

    def lines_in_latest(self, name: str) -> int:
        return max((line_count(backup, name) for backup in self.latest), default=0)

    def replace_blob(self, digest: str) -> None:
        path = self.truth.blob_path(digest)
        if path.exists():
            with disk.writing(path):
                disk.make_folder(self.truth.set_aside)
                path.replace(self.truth.set_aside / f"{digest}.damaged")
                disk.sync_folder(self.truth.set_aside)
                disk.sync_folder(path.parent)
            self.report.repaired.append(f"The damaged blob {digest} was set aside.")
        self.fetch_blob(digest)

    def fetch_blob(self, digest: str) -> bool:
        """Returns whether the archive has it now. Damaged blobs have been set aside by then."""
        if self.truth.blob_path(digest).exists():
            return True
        for backup in self.backups:
            if backup.holds_blob(digest):
                self.truth.store_blob(backup.read_blob(digest))
                self.report.repaired.append(f"The blob {digest} was restored from {backup.folder.parent}.")
                return True
        return False
