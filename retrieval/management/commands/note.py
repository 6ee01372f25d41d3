from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from conversations.lib.command import Verb
from conversations.lib.errors import UsageError
from retrieval import threads
from retrieval.notes import annotations
from retrieval.notes import answer as margin


class Command(Verb):
    help = "Add a note, a title, tags, a star or text files to a conversation. With only an ID, show them."
    is_intermixed = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("thread_id", metavar="ID", help="a thread id, the start of one, or a session id")
        parser.add_argument("text", nargs="?", metavar="TEXT")
        parser.add_argument("--title", help="rename the thread; an empty one gives it its own title back")
        parser.add_argument("--tag", action="append", default=[], help="add a tag, or a comma list")
        parser.add_argument("--untag", action="append", default=[], metavar="TAG", help="take a tag away")
        parser.add_argument("--star", action=BooleanOptionalAction, help="give or take the star")
        parser.add_argument("--attach", action="append", default=[], type=Path, metavar="FILE", help="keep a copy")
        parser.add_argument("--remove", metavar="NOTE", help="withdraw a note. `forget --written` erases one")

    def handle(self, *args: Any, **flags: Any) -> None:
        tags, untags = ([tag for tags in flags[name] for tag in tags.split(",") if tag] for name in ("tag", "untag"))
        files = list(map(_attachment, flags["attach"]))
        is_writing = tags or untags or files or any(flags[name] is not None for name in ("text", "title", "star"))
        if is_writing and flags["remove"]:
            raise UsageError("Give --remove by itself.")
        with threads.opened(flags["thread_id"]) as thread:
            if flags["remove"]:
                annotations.remove(thread, flags["remove"])
            elif is_writing:
                marks = {"title": flags["title"], "tags": tags, "untags": untags, "star": flags["star"]}
                annotations.write(thread, flags["text"] or "", attachments=files, **marks)
            heading = f"{thread.uid} {threads.title(thread)} {threads.marks(thread)}".rstrip()
            text = f"Saved. {heading}" if is_writing else f"{heading}\n\n{margin.notes_text(thread) or 'No notes.'}"
            self.answer(flags, margin.document(thread), text)


def _attachment(path: Path) -> annotations.Attachment:
    with path.expanduser().open("rb") as file:
        return annotations.attachment(path.name, file)
