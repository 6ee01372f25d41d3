from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conversations.lib.command import Verb
from conversations.lib.errors import ArchiveError
from ops.backups import destinations
from ops.backups.listing import list_generations
from ops.backups.restore import restore


class Command(Verb):
    help = "Make an archive from a backup. Nothing that was forgotten comes back."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("destination", metavar="DEST", type=Path, help="the folder that was given to backup")
        action = parser.add_mutually_exclusive_group(required=True)
        action.add_argument("--to", metavar="HOME", type=Path, help="the archive's folder, such as ~/.threadark")
        action.add_argument("--list", action="store_true", help="list the generations, newest first")
        parser.add_argument("--generation", metavar="NAME", help="by default this machine's newest, else the newest")
        parser.add_argument("--replace", action="store_true", help="set aside the archive that is in HOME")

    def needs_key(self, flags: dict[str, Any]) -> bool:
        return False  # It unlocks the backup, and any archive that it replaces, when it has chosen them.

    def handle(self, *args: Any, **flags: Any) -> None:
        destination = destinations.absolute(flags["destination"])
        if flags["list"]:
            listed = list_generations(destination)
            self.answer(flags, {"generations": list(map(asdict, listed))}, "\n".join(map(str, listed)))
            return
        with self.progress("Restoring") as progress:
            restored = restore(
                destination, flags["to"], name=flags["generation"], replace=flags["replace"], progress=progress
            )
        for warning in [*restored.warnings, *(f"{mended}." for mended in restored.mended)]:
            self.tell(warning)
        self.answer(flags, asdict(restored), f"{restored}\nIts nightly backups will go to the same place.")
        for loss in restored.lost:
            self.tell(f"Lost: {loss}.")
        if restored.lost:
            raise ArchiveError(
                "Everything else was restored, and the archive is ready for use. "
                "Run `threadark ingest` to capture again whatever the harnesses still have."
            )
