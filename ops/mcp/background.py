"""Keeps the archive current beside an MCP server, in a process of its own so that no search waits for it."""

import subprocess
import sys
import threading

from conversations.keys import vault

MIN_PAUSE_SECONDS = 10
MAX_PAUSE_SECONDS = 120
GRACE_SECONDS = 1


class CatchUp(threading.Thread):
    """Runs a verb after `nudge` and every so often, but never twice in quick succession. Each run nudges `then`."""

    def __init__(self, *arguments: str, then: "CatchUp | None" = None) -> None:
        super().__init__(daemon=True)
        # -P: the client's working directory may hold packages with the same names as ours.
        self.command = ["nice", sys.executable, "-P", "-m", "archive_project", *arguments]
        self.wanted = threading.Event()
        self.stopping = threading.Event()
        self.then = then
        self.starting = threading.Lock()
        self.process: subprocess.Popen[bytes] | None = None

    def run(self) -> None:
        quiet = subprocess.DEVNULL
        while True:
            self.wanted.wait(MAX_PAUSE_SECONDS)
            with self.starting:
                if self.stopping.is_set():
                    return
                self.wanted.clear()
                self.process = subprocess.Popen(
                    self.command, env=vault.for_child(), stdin=quiet, stdout=quiet, stderr=quiet
                )
            self.process.wait()
            if self.then:
                self.then.nudge()
            self.stopping.wait(MIN_PAUSE_SECONDS)

    def nudge(self) -> None:
        self.wanted.set()

    def stop(self) -> None:
        with self.starting:
            self.stopping.set()
        if self.process:
            try:
                self.process.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                self.process.terminate()  # The next run finishes the work.
