"""Remembers where a thread's project was when the thread was last restored."""

from pathlib import Path

from conversations.lib import home, state_files
from conversations.masking import masked_line
from conversations.models import Thread


def move_note_path(thread: Thread) -> Path:
    return home.state() / "moved" / thread.uid


def moved_to(thread: Thread, notices: list[str]) -> str:
    """Where it was last restored to. Its transcript goes on naming the old place."""
    note = move_note_path(thread)
    remedy = f"It says where the project has moved to. Give that with --cwd, or run {state_files.removal(note)}."
    directory = state_files.read_line(note, r"/[^\0]*", remedy=remedy) or ""
    if directory and not Path(directory).is_dir():
        notices.append(f"{note} names {masked_line(directory, 200)}, which is no directory. {remedy}")
        return ""
    return directory
