from argparse import ArgumentParser
from typing import Any

from conversations.lib.command import Verb
from ops.serving import discreet_log
from ops.serving.consumers import POLL_SECONDS, consume


class Command(Verb):
    help = "Internal: `serve` runs one of these for each task queue."
    has_json = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("queue", choices=list(POLL_SECONDS))

    def handle(self, *args: Any, **flags: Any) -> None:
        discreet_log.use_if_encrypted()
        consume(flags["queue"])
