from argparse import ArgumentParser
from typing import Any

from conversations.lib import options
from conversations.lib.command import Verb
from retrieval.stats import answer
from retrieval.stats.request import StatsRequest


class Command(Verb):
    help = "Count tokens, and estimate their cost at list prices."

    def add_arguments(self, parser: ArgumentParser) -> None:
        options.add_flags(parser, StatsRequest)

    def handle(self, *args: Any, **flags: Any) -> None:
        # This request has no `output` for --json to set.
        request = options.parse_flags(StatsRequest, flags | {"json": False})
        ledger = answer.ledger_for(request)
        if flags["json"]:
            self.print_json(answer.document(ledger, request.by))
        else:
            self.stdout.write(answer.text(ledger, request.by))
