import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from conversations.lib.command import Verb, counted
from conversations.lib.errors import UsageError
from conversations.masking import printable, revealing
from retrieval import threads
from retrieval.export import formats
from retrieval.export import originals as export


class Command(Verb):
    help = "Write a conversation out as Markdown, HTML or JSON, or as its original files, which keep their secrets."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("thread_id", metavar="ID", help="a thread id, the start of one, or a session id")
        parser.add_argument("--format", required=True, choices=formats.NAMES)
        parser.add_argument("--to", type=Path, metavar="DIR", help="without it, the transcript goes to standard output")
        parser.add_argument("--revision", type=int, metavar="N", help="of the original; 1 is the oldest")
        parser.add_argument("--reveal", action="store_true", help="do not mask secrets")

    def handle(self, *args: Any, **flags: Any) -> None:
        formats.check(flags["format"], flags["revision"])
        if flags["to"] and flags["to"].expanduser().is_file():
            raise UsageError(f"--to names a folder, and {flags['to']} is a file.")
        if flags["format"] == formats.ORIGINAL:
            self._original(flags)
        else:
            self._rendering(flags)

    def _rendering(self, flags: dict[str, Any]) -> None:
        if flags["to"] is None and flags["json"] and flags["format"] != "json":
            raise UsageError("--json lists the files written, so it needs --to DIR.")
        with revealing(flags["reveal"]), threads.opened(flags["thread_id"]) as thread:
            file = formats.rendered(thread, flags["format"])
        if flags["to"] is None:
            sys.stdout.buffer.write(file.content)
        else:
            self._list([export.write_new(flags["to"].expanduser() / file.name, [file.content])], flags["json"])

    def _original(self, flags: dict[str, Any]) -> None:
        if flags["to"] is None and (flags["json"] or sys.stdout.isatty()):
            raise UsageError("Give --to DIR, or redirect the output to a file.")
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
            paths = originals.write_to(flags["to"].expanduser())
        self._list(paths, flags["json"], revision=originals.revision, revisions=originals.revisions)

    def _list(self, paths: list[Path], as_json: bool, **facts: int) -> None:
        files = [str(path) for path in paths]
        if as_json:
            self.print_json({"files": files, **facts})
        else:
            self.stdout.write(printable("\n".join(files)))
