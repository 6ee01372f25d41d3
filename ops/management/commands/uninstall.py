from argparse import ArgumentParser
from typing import Any

from conversations.lib.command import Verb
from ops.setup import removal, steps


class Command(Verb):
    help = "Take back the service, hooks, MCP wiring and skills that set-up added. Your data stays."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="only say what would be removed")

    def needs_key(self, flags: dict[str, Any]) -> bool:
        return False

    def handle(self, *args: Any, **flags: Any) -> None:
        done = removal.remove_added(dry_run=flags["dry_run"])
        places = removal.remaining_data()
        lines = [step.message for step in done] or ["There is nothing of set-up's to remove."]
        lines += ["", "Your data stays where it is:"]
        lines += [f"  {place}" for place in places]
        self.answer(flags, {"steps": list(map(vars, done)), "data": list(map(vars, places))}, "\n".join(lines))
        steps.check(done)
