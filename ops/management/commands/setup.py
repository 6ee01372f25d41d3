from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conversations.lib.command import Verb
from conversations.lib.errors import UsageError
from ops.setup import steps
from ops.setup.dialogue import SetupDialogue
from ops.sync import remembered

GROUPS = {
    "import": "the import",
    "service": "the service",
    "mcp": "MCP wiring",
    "skill": "the skill file",
    "hooks": "the hooks",
    "compact": "nightly compaction, which is off unless you choose it",
    "meaning": "search by meaning",
}


class Command(Verb):
    help = "Show what there is to archive. Offer the import, a service, MCP, hooks, search by meaning and a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--yes", action="store_true", help="take the defaults: your earlier choices, or else yes")
        parser.add_argument("--print", action="store_true", help="only show each client's configuration")
        parser.add_argument("--backup", type=Path, metavar="DEST", help="also back up to this folder")
        parser.add_argument("--sync", metavar="REMOTE", help="also sync with this folder, bucket or SFTP server")
        for group, what in GROUPS.items():
            parser.add_argument(f"--{group}", action=BooleanOptionalAction, help=f"accept or decline {what}")

    def handle(self, *args: Any, **flags: Any) -> None:
        dialogue = SetupDialogue(self.stdout, is_silent=flags["json"])
        if flags["print"]:
            if flags["yes"] or flags["backup"] or flags["sync"]:
                raise UsageError("--print changes nothing, so it cannot go with --yes, --backup or --sync.")
            configuration = dialogue.show_configuration()
            if flags["json"]:
                self.print_json(asdict(configuration))
            return
        given = {group: flags[group] for group in GROUPS}
        remote = None if flags["sync"] is None else remembered.address_of(flags["sync"])
        report = dialogue.run(given, flags["backup"], remote, takes_defaults=flags["yes"])
        if flags["json"]:
            self.print_json(asdict(report))
        steps.check(report.steps)
