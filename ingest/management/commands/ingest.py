from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.management import call_command

from conversations.lib.command import Verb
from ingest import pipeline
from ingest.shortcut.recording import recording
from ingest.sources import stores


class Command(Verb):
    help = "Archive what is new in the harnesses' stores on this machine, or under the given paths."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="a transcript, or a folder of them")
        parser.add_argument("--source", metavar="NAME", help="only this source, such as claude-code")
        parser.add_argument("--once", action="store_true", help="if a PATH is a store, do not keep it current")
        parser.add_argument("--embed", action="store_true", help="afterwards, run `embed`")
        parser.add_argument("--no-wait", action="store_true", help="fail instead of waiting for another writer")

    def handle(self, *args: Any, **options: Any) -> None:
        on_wait = None if options["no_wait"] else self.say_waiting
        is_whole = not (options["paths"] or options["source"])
        with self.progress("Ingesting") as progress, recording() if is_whole else nullcontext():
            outcome = pipeline.ingest(options["paths"], options["source"], progress=progress, on_wait=on_wait)
        for problem in outcome.problems:
            self.tell(f"{problem.what} {problem.remedy}")
        self.stdout.write(outcome.as_json() if options["json"] else outcome.as_text())
        if options["paths"] and not options["once"]:
            for source, store in stores.remember(options["paths"], options["source"]):
                self.tell(f"{store} is a store of {source}, and will be kept current. See [stores] in config.toml.")
        if options["embed"]:
            # By name, because ingest does not import retrieval.
            call_command("embed", no_wait=options["no_wait"], stdout=self.stderr if options["json"] else self.stdout)
