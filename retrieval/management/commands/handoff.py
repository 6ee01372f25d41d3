from argparse import ArgumentParser
from typing import Any

from conversations.lib import options
from conversations.lib.command import Verb
from conversations.masking import revealing
from retrieval.handoff.answer import HandoffRequest, handoff


class Command(Verb):
    help = "Print what another agent needs to carry a conversation on. No model is called."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("thread_id", metavar="ID", help="a thread id, the start of one, or a session id")
        options.add_flags(parser, HandoffRequest)
        parser.add_argument("--reveal", action="store_true", help="do not mask secrets")

    def handle(self, *args: Any, **flags: Any) -> None:
        with revealing(flags["reveal"]):
            self.stdout.write(handoff(options.parse_flags(HandoffRequest, flags)))
