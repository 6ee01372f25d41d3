from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conversations.lib.command import Verb, counted
from conversations.lib.errors import ArchiveError
from conversations.masking import printable
from ops.merging.merge import merge


class Command(Verb):
    help = "Add another machine's threads, revisions and journal, from its archive or from a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "other", type=Path, metavar="OTHER_HOME", help="an archive's home, a backup destination or one generation"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        with self.progress("Merging") as progress:
            merged = merge(options["other"].expanduser().absolute(), progress=progress, on_wait=self.say_waiting)
        for problem in merged.problems:
            self.tell(f"{problem['what']} {problem['remedy']}")
        for failure in merged.failures:
            self.tell(f"{failure['path']}: {failure['cause']}")
        if options["json"]:
            self.print_json(asdict(merged))
        else:
            self.stdout.write(
                f"Logs: {merged.added:,} added, {merged.updated:,} updated, {merged.unchanged:,} already held, "
                f"{merged.forgotten:,} forgotten, {merged.excluded:,} excluded. "
                f"New journal entries: {merged.journal_entries:,}. "
                f"The archive holds {counted(merged.threads, 'thread')} with {counted(merged.events, 'event')}."
            )
            notes = [str(forget) for forget in merged.pending]
            if merged.erased:
                notes.append(f"Erased {counted(merged.erased, 'forgotten thread')}.")
            notes += [f"Not reached: {place}" for place in merged.unreached]
            for note in notes:
                self.stdout.write(printable(note))
        if merged.failures:
            raise ArchiveError("The files named above were not merged in full. Mend them, then merge again.")
