import os
import sys
from argparse import ArgumentParser
from typing import Any

from conversations.lib import desktop, options
from conversations.lib.command import Verb, counted
from conversations.lib.errors import UsageError
from retrieval.search.request import SearchRequest


class Command(Verb):
    help = "Search as you type, starting in this repository. Enter resumes a conversation, restoring it if need be."
    has_json = False
    is_intermixed = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("query", nargs="*", metavar="QUERY", help="what to start with")
        parser.add_argument("--all", action="store_true", help="start in all projects")
        parser.add_argument("--project", metavar="DIR", help="start in this project, by its name or a directory")
        parser.add_argument("--source", metavar="NAME", help="comma list, such as claude-code,codex")
        parser.add_argument("--since", metavar="TIME", help="an ISO date or time, 2h, 7d, 2w, today or yesterday")

    def handle(self, *args: Any, **flags: Any) -> None:
        if not (sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
            raise UsageError("This needs a terminal. Without one, use `threadark search`, then `threadark resume ID`.")
        from ops.picking import actions, finding, picker, screen  # `completion` loads every verb, and needs none.

        here = finding.current_project()
        project = flags["project"] or here
        request = options.parse_flags(SearchRequest, flags | {"project": "" if flags["all"] else project})
        resumption = screen.run(picker.Picker(request, project))
        if resumption is None:
            return
        if restored := resumption.restored or resumption.imported:
            self.tell(f"Restored {counted(len(restored), 'file' if resumption.restored else 'session')}.")
        for notice in resumption.notices:
            self.tell(notice)
        self.stdout.write(resumption.command)
        if resumption.in_harness is None:
            desktop.open_in_application(resumption.command)
        else:
            actions.hand_terminal_to(resumption.command)
