from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conversations.lib.command import Verb
from conversations.lib.errors import ArchiveError
from conversations.masking import printable
from ops.backups import destinations, generations, seals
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

    def handle(self, *args: Any, **options: Any) -> None:
        destination = destinations.absolute(options["destination"])
        if options["list"]:
            self.list_generations(destination, as_json=options["json"])
            return
        with self.progress("Restoring") as progress:
            restored = restore(
                destination, options["to"], name=options["generation"], replace=options["replace"], progress=progress
            )
        for warning in [*restored.warnings, *(f"{mended}." for mended in restored.mended)]:
            self.tell(warning)
        self.answer(options, asdict(restored), f"{restored}\nIts nightly backups will go to the same place.")
        for loss in restored.lost:
            self.tell(f"Lost: {loss}.")
        if restored.lost:
            raise ArchiveError(
                "Everything else was restored, and the archive is ready for use. "
                "Run `threadark ingest` to capture again whatever the harnesses still have."
            )

    def list_generations(self, destination: Path, *, as_json: bool) -> None:
        ours = generations.of_this_machine(destination, with_unsealed=True)
        rows = [
            {
                "name": generations.full_name(path),
                "this_machine": path in ours,
                "pinned": generations.pin_of(path).exists(),
                "problem": seals.seal_problem(path),
            }
            for path in generations.available(destination)
        ]
        if as_json:
            self.print_json({"generations": rows})
            return
        for row in rows:
            notes = "".join(f"  {note.replace('_', ' ')}" for note in ("this_machine", "pinned") if row[note])
            self.stdout.write(printable(f"{row['name']}{notes}  {row['problem'] or ''}".rstrip()))
