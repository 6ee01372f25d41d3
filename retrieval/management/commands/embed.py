from argparse import ArgumentParser
from typing import Any

from conversations import index
from conversations.lib.command import Verb, counted
from retrieval.semantic import embedding
from retrieval.threads import EMPTY_ARCHIVE


class Command(Verb):
    help = "Make the vectors for search by meaning. It downloads the model once, and can be stopped and run again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--no-wait", action="store_true", help="fail instead of waiting for another embed")

    def handle(self, *args: Any, **flags: Any) -> None:
        with self.progress("Embedding") as progress:
            count = embedding.embed(progress=progress, on_wait=None if flags["no_wait"] else self.say_waiting)
        with index.reading() as has_archive:
            state = embedding.state() if has_archive else None
        if flags["json"]:
            self.print_json({"new": count, "semantic": state and state.as_json()})
        else:
            self.stdout.write(f"Embedded {counted(count, 'passage')}. {state or EMPTY_ARCHIVE}")
