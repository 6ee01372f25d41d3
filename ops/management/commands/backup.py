from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conversations.lib.command import Verb
from ops.backups import destinations
from ops.backups.backup import back_up


class Command(Verb):
    help = "Write a complete generation of the truth, the configuration and the plugins. Ingest can go on meanwhile."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("destination", metavar="DEST", type=Path, help="a folder, best on another disk")
        action = parser.add_mutually_exclusive_group()
        action.add_argument(
            "--accept-loss",
            action="store_true",
            help="back up an archive that has shrunk, and pin the last generation that holds what it lost",
        )
        action.add_argument(
            "--reseal", action="store_true", help="also seal other machines' generations whose seal is missing"
        )
        action.add_argument("--remove", action="store_true", help="stop backing up to DEST; its files are left alone")

    def handle(self, *args: Any, **flags: Any) -> None:
        destination = destinations.absolute(flags["destination"])
        if flags["remove"]:
            self.give_up(destination, flags)
            return
        with self.progress("Backing up") as progress:
            backup = back_up(
                destination,
                progress=progress,
                accept_loss=flags["accept_loss"],
                reseal=flags["reseal"],
                on_wait=self.say_waiting,
            )
        for warning in backup.warnings:
            self.tell(warning)
        self.answer(flags, asdict(backup), backup.summary)

    def give_up(self, destination: Path, flags: dict[str, Any]) -> None:
        for warning in destinations.give_up(destination, self.say_waiting):
            self.tell(warning)
        self.answer(
            flags,
            {"removed": str(destination)},
            f"{destination} is no longer a destination. Any backups there are kept, but `forget` will not reach them.",
        )
