from argparse import ArgumentParser
from typing import Any

from conversations.lib.command import Verb
from ops.completing import script


class Command(Verb):
    help = "Print the script that completes verbs, actions, flags and choices. Save it where your shell looks for one."
    has_json = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("shell", choices=script.SHELLS)

    def needs_key(self, flags: dict[str, Any]) -> bool:
        return False

    def handle(self, *args: Any, **flags: Any) -> None:
        self.stdout.write(script.script_for(flags["shell"]))
