from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conversations.command import Verb
from ops.backups.backup import back_up


class Command(Verb):
    help = "Write a complete generation of the truth, the configuration and the plugins. Ingest can go on meanwhile."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("destination", metavar="DEST", type=Path, help="a folder, best on another disk")
        parser.add_argument(
            "--accept-loss",
            action="store_true",
            help="back up an archive that has shrunk, and pin the last generation that holds what it lost",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        with self.progress("Backing up") as progress:
            backup = back_up(
                options["destination"], progress=progress, accept_loss=options["accept_loss"], on_wait=self.say_waiting
            )
        if options["json"]:
            self.print_json(asdict(backup))
        else:
            self.stdout.write(str(backup))
