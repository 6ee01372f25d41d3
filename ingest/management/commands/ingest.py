from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import call_command

from conversations.lib.command import Verb, counted
from ingest import pipeline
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
        with self.progress("Ingesting") as progress:
            outcome = pipeline.ingest(options["paths"], options["source"], progress=progress, on_wait=on_wait)
        self._report(outcome, as_json=options["json"])
        if options["paths"] and not options["once"]:
            for source, store in stores.remember(options["paths"], options["source"]):
                self.tell(f"{store} is a store of {source}, and will be kept current. See [stores] in config.toml.")
        if options["embed"]:
            # By name, because ingest does not import retrieval.
            call_command("embed", no_wait=options["no_wait"], stdout=self.stderr if options["json"] else self.stdout)

    def _report(self, outcome: pipeline.IngestReport, *, as_json: bool) -> None:
        for problem in outcome.problems:
            self.tell(f"{problem.what} {problem.remedy}")
        if as_json:
            problems = [{"what": problem.what, "remedy": problem.remedy} for problem in outcome.problems]
            self.print_json(vars(outcome) | {"problems": problems})
            return
        news = f"Added {counted(outcome.new_events, 'event')} and {counted(outcome.new_threads, 'thread')}."
        self.stdout.write(
            f"{news if outcome.new_events > 0 else 'No new events.'} "
            f"The archive holds {counted(outcome.threads, 'thread')} with {counted(outcome.events, 'event')}."
        )
