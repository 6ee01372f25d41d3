"""The backups that a repair can draw on, and the blobs in them."""

from collections import deque
from pathlib import Path

from conversations import journal
from conversations.errors import ArchiveError
from conversations.truth import disk
from conversations.truth.store import Truth
from ops.backups import generations
from ops.verifying.report import Report


def reachable() -> list[Path]:
    """This machine's generations before any other's, and otherwise the newest first."""
    found = [path for destination in generations.remembered() for path in generations.in_destination(destination)]
    return sorted(found, key=lambda path: (path.parent.name == journal.writer_id(), path.name), reverse=True)


def holds_blob(truth: Truth, digest: str) -> bool:
    try:
        deque(truth.read_blob(digest), maxlen=0)
    except (ArchiveError, OSError):
        return False
    return True


class Copies:
    def __init__(self, truth: Truth, report: Report) -> None:
        self.truth, self.report = truth, report
        self.backups = [Truth(path / "truth") for path in reachable()]
        report.unchecked += [
            f"No backup was found in {destination}, so the repair could not use it."
            for destination in generations.remembered()
            if not generations.in_destination(destination)
        ]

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
            if holds_blob(backup, digest):
                self.truth.store_blob(backup.read_blob(digest))
                self.report.repaired.append(f"The blob {digest} was restored from {backup.folder.parent}.")
                return True
        return False
