from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conversations.lib.command import Verb
from ops.backups.drill import drill


class Command(Verb):
    help = "Prove that a backup restores: restore it to a temporary folder, rebuild, compare, search and read."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("destination", metavar="DEST", type=Path, help="the folder that was given to backup")
        parser.add_argument("--generation", metavar="NAME", help="by default this machine's newest, else the newest")

    def handle(self, *args: Any, **flags: Any) -> None:
        with self.progress("Restoring") as progress:
            report = drill(flags["destination"], progress=progress, name=flags["generation"], on_wait=self.say_waiting)
        for warning in report.warnings:
            self.tell(warning)
        self.answer(flags, asdict(report), str(report))
