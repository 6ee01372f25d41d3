from typing import Any

from conversations.lib.command import Verb, counted
from ingest import pipeline


class Command(Verb):
    help = "Rebuild the index from the truth log. The old index keeps answering until the new one is ready."

    def handle(self, *args: Any, **options: Any) -> None:
        with self.progress("Reindexing") as progress:
            outcome = pipeline.reindex(progress=progress, on_wait=self.say_waiting)
        for problem in outcome.problems:
            self.tell(f"{problem.what} {problem.remedy}")
        if options["json"]:
            self.print_json({"threads": outcome.threads, "events": outcome.events})
        else:
            self.stdout.write(f"Indexed {counted(outcome.threads, 'thread')} with {counted(outcome.events, 'event')}.")
