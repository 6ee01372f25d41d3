from argparse import ArgumentParser
from typing import Any

from conversations.lib import options
from conversations.lib.command import Verb
from conversations.masking import revealing
from retrieval.reading.answer import read
from retrieval.reading.request import ReadRequest


class Command(Verb):
    help = "Read one conversation. Where a cut answer says name=value, give the flag: --name value."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("thread_id", metavar="ID", help="a thread id, the start of one, or a session id")
        options.add_flags(parser, ReadRequest)
        parser.add_argument("--reveal", action="store_true", help="do not mask secrets")

    def handle(self, *args: Any, **flags: Any) -> None:
        with revealing(flags["reveal"]):
            self.stdout.write(read(options.parse_flags(ReadRequest, flags)))
