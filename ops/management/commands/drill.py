from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conversations.lib.command import Verb
from conversations.lib.errors import UsageError
from ops.backups.drill import drill
from ops.sync.drill import drill_remote, remote_at


class Command(Verb):
    help = (
        "Prove that a backup or a remote restores: restore it to a temporary folder, rebuild, compare, search and read."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("destination", metavar="DEST", help="what was given to backup, or to sync")
        parser.add_argument("--generation", metavar="NAME", help="by default this machine's newest, else the newest")

    def handle(self, *args: Any, **flags: Any) -> None:
        place = str(flags["destination"])
        remote = remote_at(place)
        if remote and flags["generation"] is not None:
            raise UsageError(f"{remote} is a remote, and has no generations. Leave out --generation.")
        with self.progress("Restoring") as progress:
            if remote:
                report = drill_remote(remote, may_ask=True, progress=progress, on_wait=self.say_waiting)
            else:
                report = drill(Path(place), progress=progress, name=flags["generation"], on_wait=self.say_waiting)
        for warning in report.warnings:
            self.tell(warning)
        self.answer(flags, asdict(report), str(report))
