from argparse import ArgumentParser
from typing import Any

from conversations.lib.command import Verb
from conversations.lib.errors import ArchiveError
from ops.serving import address


class Command(Verb):
    help = "Open the running viewer in a browser, and print its address."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--no-browser", action="store_true", help="only print the address")

    def needs_key(self, flags: dict[str, Any]) -> bool:
        return False

    def handle(self, *args: Any, **flags: Any) -> None:
        if not address.is_running():
            raise ArchiveError("The viewer is not running. Start it with `threadark serve`.")
        if flags["json"]:
            self.print_json({"url": address.login_url()})
            return
        self.stdout.write(address.login_url())
        if not flags["no_browser"]:
            address.open_browser()
