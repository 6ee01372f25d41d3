import asyncio
from argparse import ArgumentParser
from typing import Any

from conversations.command import Verb
from ops.background import CatchUp


class Command(Verb):
    help = "Serve the archive to an agent, read-only, over standard input and output."
    has_json = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--ingest", action="store_true", help="also keep the archive current, in the background")

    def handle(self, *args: Any, **flags: Any) -> None:
        catch_up = CatchUp("ingest", "--no-wait")
        if flags["ingest"]:
            catch_up.start()
        from ops import mcp_server  # Takes a second, which the first ingest can use.

        try:
            asyncio.run(mcp_server.serve_stdio(mcp_server.build(catch_up.nudge)))
        finally:
            catch_up.stop()
