"""What the picker's keys do with a thread."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from django.db import connections

from conversations.lib import desktop, user_environment
from conversations.lib.errors import ArchiveError
from conversations.masking import masked_line
from ops.picking.finding import Choice
from ops.resume.resumer import Resumer, Resumption
from ops.serving import address
from retrieval import threads
from retrieval.handoff import operations


class DirectoryGoneError(ArchiveError):
    """The thread's directory is not on this machine, so the user must agree to another."""


def ready_to_resume(choice: Choice, directory: str | None) -> Resumption:
    """Restores the session if its harness no longer has it. `directory` stands in for one that is gone."""
    with threads.opened(choice.thread_id) as thread:
        resumer = Resumer(thread, directory)
        resumption = resumer.finish()
        if resumption.in_harness is None:
            return resumption
        if resumer.project and not Path(resumer.project).is_dir():
            raise DirectoryGoneError(f"The directory {masked_line(resumer.project, 200)} is gone.")
        if resumption.in_harness:
            return resumption
        # A new one, without the notice that the session is missing.
        restorer = Resumer(thread, directory)
        restorer.restore(None)
        return restorer.finish()


def hand_terminal_to(command: str) -> NoReturn:
    """Replaces this process, so that the harness has the terminal, its signals and the exit code to itself."""
    connections.close_all()
    sys.stdout.flush()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    # Not the user's shell: the command is quoted for this one.
    os.execve("/bin/sh", ["sh", "-c", command], user_environment.get())


def open_in_viewer(choice: Choice) -> None:
    if not address.is_running():
        raise ArchiveError("The viewer is not running. Start it with `threadark serve`.")
    place = f"&event={choice.event}#e{choice.event}" if choice.event else ""
    desktop.open_in_application(f"{threads.viewer()}/archive/{choice.thread_id}?key={address.owner_key()}{place}")


def handoff_of(choice: Choice) -> str:
    return operations.handoff.render(operations.HandoffRequest(choice.thread_id))
