from dataclasses import asdict
from typing import Any

from conversations.lib.command import Verb
from ops.health import status


class Command(Verb):
    help = "Show what is archived, and what needs attention."

    def handle(self, *args: Any, **flags: Any) -> None:
        found = status.gather()
        if flags["json"]:
            self.print_json(asdict(found))
        else:
            self.stdout.write(str(found))
