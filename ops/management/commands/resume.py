from argparse import ArgumentParser
from typing import Any

from conversations import projects
from conversations.lib.command import Verb, counted
from conversations.lib.errors import UsageError
from ops.resume.resumer import Resumer
from retrieval import threads


class Command(Verb):
    help = "Print the command or URL that continues a conversation. Anything else goes to standard error."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("thread_id", metavar="ID", help="a thread id, the start of one, or a session id")
        parser.add_argument("--restore", action="store_true", help="first write its files back for the harness")
        parser.add_argument("--cwd", metavar="NEW", help="where the project is now, if it has moved")
        parser.add_argument("--revision", type=int, metavar="N", help="restore this one rather than the fullest")

    def handle(self, *args: Any, **flags: Any) -> None:
        if flags["revision"] is not None and not flags["restore"]:
            raise UsageError("--revision goes with --restore.")
        with threads.opened(flags["thread_id"]) as thread:
            resumer = Resumer(thread, flags["cwd"] and projects.absolute(flags["cwd"]))
            if flags["restore"]:
                resumer.restore(flags["revision"])
            resumption = resumer.finish()
        if not flags["json"]:
            if resumption.restored:
                self.tell(f"Restored {counted(len(resumption.restored), 'file')}: {resumption.restored[0]}")
            if resumption.imported:
                self.tell(f"Restored {counted(len(resumption.imported), 'session')} through the harness's import.")
            for notice in resumption.notices:
                self.tell(notice)
        self.answer(flags, vars(resumption), resumption.command)
