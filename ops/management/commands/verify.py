from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from conversations.lib.command import Verb, counted
from conversations.lib.errors import ArchiveError
from ops.health import checks
from ops.verifying import verify

# Never a restore, which would put the archive back to the day of the backup.
AFTER_REPAIR = (
    "No sound copy of what is left is within reach, and the rest of the archive can be used. "
    "Attach any disk that holds a backup, then run `threadark verify --repair` again."
)


class Command(Verb):
    help = "Check every checksum and blob, look for missing lines and files, and compare the index with the truth."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--repair", action="store_true", help="restore what is damaged from a backup, the harness or the index"
        )

    def handle(self, *args: Any, **flags: Any) -> None:
        with self.progress("Verifying") as progress, checks.recording_failure("verify", None):
            report = verify(repair=flags["repair"], progress=progress, on_wait=self.say_waiting)
        checks.record("verify", None, ok=not report.problems, summary=checks.summary_of(report.problems))
        self.answer(flags, asdict(report), report.as_text())
        if report.problems:
            remedy = AFTER_REPAIR if flags["repair"] else "Run `threadark verify --repair`."
            raise ArchiveError(f"Found {counted(len(report.problems), 'problem')}. {remedy}")
        if report.lost:
            raise ArchiveError("The archive is sound again, but not everything was recovered. Keep any older backups.")
