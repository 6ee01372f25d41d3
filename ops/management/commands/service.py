from argparse import ArgumentParser
from typing import Any

from conversations.lib.command import Verb
from ops.setup import removal, service


class Command(Verb):
    help = "Keep `threadark serve` always on, as a systemd user unit or a launchd agent."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=("install", "uninstall", "restart", "status"))

    def needs_key(self, flags: dict[str, Any]) -> bool:
        return False

    def handle(self, *args: Any, **flags: Any) -> None:
        if flags["action"] == "status":
            status = service.status()
            self.answer(flags, vars(status), status.as_text())
            return
        changes = {
            "install": service.choose_and_install,
            "uninstall": removal.remove_service,
            "restart": service.restart,
        }
        message = changes[flags["action"]]()
        self.answer(flags, {"done": message}, message)
