from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conversations.lib.command import Verb
from conversations.lib.errors import ArchiveError
from ops.merging.merge import merge


class Command(Verb):
    help = "Add another machine's threads, revisions and journal, from its archive or from a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "other", type=Path, metavar="OTHER_HOME", help="an archive's home, a backup destination or one generation"
        )

    def handle(self, *args: Any, **flags: Any) -> None:
        with self.progress("Merging") as progress:
            report = merge(flags["other"].expanduser().absolute(), progress=progress, on_wait=self.say_waiting)
        for problem in report.problems:
            self.tell(f"{problem.what} {problem.remedy}")
        for failure in report.failures:
            self.tell(f"{failure.path}: {failure.cause}")
        self.answer(flags, asdict(report), report.as_text())
        if report.failures:
            raise ArchiveError("The files named above were not merged in full. Mend them, then merge again.")
