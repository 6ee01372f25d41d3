from argparse import ArgumentParser
from typing import Any

from conversations import access
from conversations.lib.command import Verb
from ops.mcp.background import CatchUp


class Command(Verb):
    help = "Serve the archive to an agent over standard input and output. It only reads, unless given --write."
    has_json = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--ingest", action="store_true", help="also keep the archive current, in the background")
        parser.add_argument("--write", action="store_true", help="also offer the tools that write or act")

    def handle(self, *args: Any, **flags: Any) -> None:
        # Apart, so that hours of embedding never hold up an ingest.
        embed = CatchUp("embed", "--no-wait")
        ingest = CatchUp("ingest", "--no-wait", then=embed)
        if flags["ingest"]:
            ingest.nudge()
            ingest.start()
            embed.start()
        from ops.mcp import server, stdio  # Takes a second, which the first ingest can use.

        grant = access.Grant("agent", access.MAINTAINER if flags["write"] else access.READER, is_local=True)
        try:
            stdio.serve(server.build(lambda context: grant, on_call=ingest.nudge))
        finally:
            embed.stop()
            ingest.stop()
