"""What another archive offers to a merge. A remote offers the same, though it has no folder to read."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from conversations import journal
from conversations.journal.redactions import Redactions
from conversations.journal.tombstones import Forgotten
from conversations.lib.errors import ArchiveError
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.merging import other_archives
from ops.merging.report import MergeReport

# What became of one log. Each is a count in the report.
Outcome = Literal["added", "updated", "unchanged", "forgotten", "excluded"]


class Offer:
    is_own = False  # It is this archive's own earlier copy, which exclusions therefore do not apply to.

    def __init__(self, truth: Truth) -> None:
        self.truth = truth

    def entries(self, report: MergeReport) -> list[journal.JournalEntry]:
        for name in journal.files(self.truth):
            with LogReader(self.truth, name) as log:
                try:
                    other_archives.require_sound(log)
                except ArchiveError as error:
                    report.fail(log.path, error)
        return journal.entries(self.truth)

    def log_names(self) -> list[str]:
        return sorted(name for name, _ in self.truth.logs())

    def blanked_titles(self) -> Redactions:
        """The titles that it has blanked in its logs, for threads that it has erased."""
        return Redactions(Forgotten.in_any(self.truth).erased_titles())

    def incomplete_files(self) -> list[Path]:
        return other_archives.incomplete_files(self.truth)

    def take(self, name: str, merge: Callable[[], Outcome], holds_ours: Callable[[], bool]) -> Outcome:
        """Has one log merged, under the capture lock. `holds_ours` says whether this archive's copy adds nothing."""
        return merge()
