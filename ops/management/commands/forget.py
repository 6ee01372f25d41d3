import getpass
import sys
from argparse import ArgumentParser
from typing import Any

from conversations import index
from conversations.lib.command import Verb, counted
from conversations.lib.errors import ArchiveError, NotFoundError, UsageError
from conversations.masking import masked_line
from conversations.plugins import collectors
from conversations.projects import catalog
from ingest import pipeline
from ops.forgetting import forget, selection
from ops.forgetting.grace import describe_counts
from ops.forgetting.undo import undo
from retrieval import threads

MAX_LISTED = 20


class Command(Verb):
    help = "Remove threads, or a leaked secret, from the archive and from every backup that can be reached, for good."

    def add_arguments(self, parser: ArgumentParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument(
            "thread_id",
            nargs="?",
            metavar="ID",
            help="a thread, with its sub-agents, its notes and the memory that cites it",
        )
        what.add_argument("--project", help="everything of a directory and all below it, or of a project's name")
        what.add_argument("--source", metavar="NAME", help="every thread of a source, such as browser-history")
        what.add_argument("--written", metavar="ID", help="a memory with all its versions, a note or a checkpoint")
        what.add_argument("--text", action="store_true", help="scrub the text that standard input gives")
        what.add_argument(
            "--again", action="store_true", help="finish an interrupted run, or reach a backup that was away"
        )
        what.add_argument(
            "--undo", metavar="ID", help="keep a thread, or all of a forget, that another machine's forget hides here"
        )
        parser.add_argument("--here", action="store_true", help="on this machine alone: no merge passes it on")
        parser.add_argument("--yes", action="store_true", help="do not ask")

    def handle(self, *args: Any, **flags: Any) -> None:
        if flags["here"] and (flags["text"] or flags["again"] or flags["undo"] is not None):
            raise UsageError("--here goes with an ID, --project, --source or --written. Nothing was forgotten.")
        if flags["undo"] is not None:
            self._undo(flags)
        elif flags["again"]:
            self._sweep_again(flags)
        elif flags["text"]:
            self._forget_text(flags)
        else:
            self._forget_chosen(flags)

    def _undo(self, flags: dict[str, Any]) -> None:
        report = undo(flags["undo"], self.say_waiting)
        what = describe_counts(report.threads, report.written)
        self.answer(flags, vars(report), f"Brought back {what}, on this machine alone.")

    def _sweep_again(self, flags: dict[str, Any]) -> None:
        report = forget.sweep_again(self.say_waiting)
        done = f"Erased {counted(report.threads, 'thread')}" if report.threads else "Swept the archive"
        self.answer(flags, vars(report), report.as_text(done))

    def _forget_text(self, flags: dict[str, Any]) -> None:
        if sys.stdin.isatty():
            text = getpass.getpass("The text to scrub: ")
            self._confirm("Scrub it everywhere?", flags)
        else:
            text = self._piped_text()
        report = forget.forget_text(text, self.say_waiting)
        done = f"Scrubbed {counted(report.records, 'record')}"
        caveat = "If a source changes a record that held it, or repeats it, it is captured again."
        self.answer(flags, vars(report), report.as_text(done, caveat))

    def _forget_chosen(self, flags: dict[str, Any]) -> None:
        chosen = self._choose(flags)
        what = describe_counts(len(chosen.threads), len(chosen.written))
        where = "on this machine and in its backups" if flags["here"] else "in backups and on other machines too"
        self._confirm(f"Forget {what}, {where}?", flags)
        report = forget.forget_threads(chosen, self.say_waiting, is_local=flags["here"])
        done = f"Forgot {what} on this machine alone" if flags["here"] else f"Forgot {what}"
        self.answer(flags, vars(report), report.as_text(done))

    def _piped_text(self) -> str:
        try:
            return sys.stdin.buffer.read(8 * forget.MAX_SECRET).decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise UsageError("The text must be UTF-8.") from None

    def _choose(self, flags: dict[str, Any]) -> selection.ForgetSelection:
        if flags["source"] in collectors.RECORDED_LIVE:
            pipeline.ingest(capture=False, on_wait=self.say_waiting)  # The index may lack the last minute's records.
        with index.reading() as has_archive:
            if flags["written"]:
                chosen = selection.of_written(flags["written"])
            elif flags["project"]:
                chosen = selection.of_project(flags["project"], has_index=has_archive)
            elif not has_archive:
                raise NotFoundError(threads.EMPTY_ARCHIVE)
            elif flags["source"]:
                chosen = selection.of_source(flags["source"])
            else:
                chosen = selection.of_thread(threads.resolve(flags["thread_id"] or ""))
        self._list_directories(chosen.directories)
        if not flags["yes"]:
            for thread in chosen.threads[:MAX_LISTED]:
                self.tell(f"  {thread.uid}  {threads.project_name(thread)}  {threads.title(thread, 60)}")
            for name, gist in list(chosen.written.items())[:MAX_LISTED]:
                self.tell(f"  {name[:13]:<13}  {masked_line(gist, 80)}")
        return chosen

    def _list_directories(self, directories: list[str]) -> None:
        for directory in directories:
            self.tell(f"Forgetting in {masked_line(directory, 300)}")
        joined = {other for directory in directories for other in catalog.current().beside(directory)}
        for directory in sorted(joined.difference(directories)):
            self.tell(f"Leaving {masked_line(directory, 300)}, though it is of the same project")

    def _confirm(self, question: str, flags: dict[str, Any]) -> None:
        if flags["yes"]:
            return
        if not sys.stdin.isatty():
            raise UsageError("This cannot be undone, and there is no terminal to ask at. Give --yes.")
        self.tell(f"{question} It cannot be undone. [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise ArchiveError("Nothing was forgotten.")
