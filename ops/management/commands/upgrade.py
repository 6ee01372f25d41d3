from argparse import ArgumentParser
from typing import Any

from conversations.lib.command import Verb
from ops.upgrading.upgrade import upgrade


class Command(Verb):
    help = "Move to the newest release tag. If the new release does not start, the old one is left working."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--check", action="store_true", help="only say whether there is a newer release")

    def needs_key(self, flags: dict[str, Any]) -> bool:
        return False

    def handle(self, *args: Any, **flags: Any) -> None:
        outcome = upgrade(only_check=flags["check"], tell=self.tell)
        self.answer(flags, vars(outcome), outcome.as_text())
