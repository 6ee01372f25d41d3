"""huey's consumers, each a child process that is restarted if it dies, and that dies with its parent."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

POLL_SECONDS = {"ingest": 0.5, "embed": 2}


class Consumer:
    def __init__(self, queue: str) -> None:
        self.queue = queue
        self.process = self._start()

    def _start(self) -> "subprocess.Popen[bytes]":
        # A group of its own, so that the workers which it forks can be ended with it.
        command = [sys.executable, "-P", "-m", "archive_project", "consume", self.queue]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)

    def revive(self) -> bool:
        if self.process.poll() is None:
            return False
        self.stop()
        self.process = self._start()
        return True

    def stop(self) -> None:
        """Kills the consumer at once: every task can be killed at any moment."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


def consume(queue: str) -> None:
    from ops.serving.tasks import QUEUES

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)  # Returns only when the parent's end of the pipe closes.
        if os.getpgid(0) == os.getpid():
            os.killpg(0, signal.SIGKILL)
        else:
            os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    if queue == "embed":
        os.nice(19)
    QUEUES[queue].create_consumer(periodic=False, scheduler_interval=60, max_delay=POLL_SECONDS[queue]).run()
