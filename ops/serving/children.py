"""The server's child processes, each of which dies with its parent."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from conversations.keys import vault


class Child:
    def __init__(self, *arguments: str, descriptors: Sequence[int] = ()) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "archive_project", *arguments],
            env=vault.for_child(),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=descriptors,
            start_new_session=True,  # A group of its own, so that the workers which it forks can be ended with it.
        )

    def is_running(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> None:
        """Kills the child at once: all that it does can be killed at any moment."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


def end_with_parent() -> None:
    """Makes this process, which is a child, end when the server does."""

    def wait() -> None:
        os.read(0, 1)  # Returns only when the parent's end of the pipe closes.
        if os.getpgid(0) == os.getpid():
            os.killpg(0, signal.SIGKILL)
        else:
            os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
