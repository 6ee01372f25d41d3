import socket
from argparse import ArgumentParser
from typing import Any

from conversations.lib.command import Verb
from ops.serving import discreet_log
from ops.serving.answering import answer_until_outdated
from ops.serving.children import end_with_parent


class Command(Verb):
    help = "Internal: `serve` runs this to answer the reading verbs that commands hand to it."
    has_json = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("descriptor", type=int, help="of the listening socket")

    def handle(self, *args: Any, **flags: Any) -> None:
        discreet_log.use_if_encrypted()
        end_with_parent()
        answer_until_outdated(socket.socket(fileno=flags["descriptor"]))
