import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from conversations.command import Verb, counted
from conversations.errors import UsageError
from conversations.masking import printable
from retrieval import export, threads


class Command(Verb):
    help = "Write a conversation out as its original files, byte for byte and with its secrets."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("thread_id", metavar="ID", help="a thread id, the start of one, or a session id")
        parser.add_argument("--format", required=True, choices=["original"])
        parser.add_argument("--to", type=Path, metavar="DIR", help="without it, the transcript goes to standard output")
        parser.add_argument("--revision", type=int, metavar="N", help="1 is the oldest; the default is the current one")

    def handle(self, *args: Any, **flags: Any) -> None:
        if flags["to"] is None and (flags["json"] or sys.stdout.isatty()):
            raise UsageError("Give --to DIR, or redirect the output to a file.")
        if flags["to"] and flags["to"].is_file():
            raise UsageError(f"--to names a folder, and {flags['to']} is a file.")
        with threads.opened(flags["thread_id"]) as thread:
            log = thread.log
        with export.originals(log, flags["revision"]) as originals:
            if originals.revisions > 1:
                self.tell(f"Revision {originals.revision} of {originals.revisions}; --revision chooses another.")
            if flags["to"] is None:
                sys.stdout.buffer.writelines(originals.main_file())
                if others := len(originals.parts) - 1:
                    self.tell(f"The thread has {counted(others, 'more file')}; --to DIR writes them all.")
                return
            files = [str(path) for path in originals.write_to(flags["to"].expanduser())]
        if flags["json"]:
            self.print_json({"files": files, "revision": originals.revision, "revisions": originals.revisions})
        else:
            self.stdout.write(printable("\n".join(files)))
