"""The server's two threads that look at the desktop. While its collector is off, one only reads the configuration."""

import logging
import threading
from abc import ABC, abstractmethod
from collections import deque
from datetime import UTC, datetime
from pathlib import Path

from conversations.lib import home, jobs
from conversations.lib.errors import ArchiveError
from conversations.plugins import collectors
from conversations.provider import SourceError
from ingest.collectors import recording
from ingest.collectors.desktop import clipboard, finding, windows
from ingest.collectors.desktop.programs import Desktop
from ingest.collectors.recording import Finding

MAX_A_DAY = 1000
RETRY_SECONDS = 30
LARGE_COPY = 1_000_000  # characters. Fetching them again at every look would keep a core busy.
LOOKS_BETWEEN_CHECKS = 150

logger = logging.getLogger(__name__)


class Recorder(ABC):
    name: str
    seconds: float  # between looks

    def __init__(self) -> None:
        self.desktop: Desktop | None = None
        self.looks = 0
        self.waiting: deque[Finding] = deque(maxlen=MAX_A_DAY)  # masked, while an ingest holds the lock
        self.error: str | None = None

    @abstractmethod
    def look(self, desktop: Desktop, now: datetime) -> Finding | None: ...

    @abstractmethod
    def start_afresh(self) -> None:
        """Forgets what it last saw."""

    def run(self, stopping: threading.Event) -> None:
        while not stopping.wait(RETRY_SECONDS if self.error else self.seconds):
            try:
                self.step()
            except Exception as error:
                logger.exception("The %s collector failed", self.name)
                self._report(f"The collector {self.name} failed with {type(error).__name__}. See the server's log.")

    def step(self) -> None:
        try:
            if collectors.is_on(self.name):
                self._collect()
            else:
                self.desktop = None
                self.waiting.clear()
                self.start_afresh()
        except (SourceError, OSError) as error:
            self.desktop = None
            remedy = f"Run `threadark work watch --{self.name}` on your desktop, or `work unwatch` to turn it off."
            self._report(f"The collector {self.name} is waiting: {error}. {remedy}")
        except ArchiveError as error:
            self._report(str(error))
        else:
            self._report("")

    def _collect(self) -> None:
        # A desktop that has gone looks like an empty clipboard, so it is sought again now and then.
        if self.desktop is None or self.looks % LOOKS_BETWEEN_CHECKS == 0:
            self.desktop = finding.for_the_server(self.name)
        self.looks += 1
        found = self.look(self.desktop, datetime.now(UTC))
        if found and collectors.is_on(self.name):  # A look can take a while.
            self.waiting.append(found)
        if not self.waiting:
            return
        try:
            with home.capture_lock(on_wait=None):
                recording.record_now(self.name, Path("desktop"), self.waiting, sift=self._within_limit)
        except home.BusyError:
            return
        self.waiting.clear()

    def _within_limit(self, findings: list[Finding]) -> list[Finding]:
        held = recording.rows_of_day(self.name, findings[0].at.date()) if findings else {}
        return findings[: max(0, MAX_A_DAY - len(held))]

    def _report(self, error: str) -> None:
        if error != self.error and (error or jobs.get(self.name).error):
            jobs.Job(self.name, error=error).save()
        self.error = error


class ClipboardRecorder(Recorder):
    name = "clipboard"
    seconds = 2
    last_text: str | None = None

    def look(self, desktop: Desktop, now: datetime) -> Finding | None:
        text = desktop.copied_text()
        before = self.last_text
        self.last_text = text
        self.seconds = RETRY_SECONDS if len(text) > LARGE_COPY else type(self).seconds
        # What is there at the first look was copied before anyone asked for it to be kept.
        return clipboard.finding(text, now) if before not in (None, text) else None

    def start_afresh(self) -> None:
        self.last_text = None


class WindowRecorder(Recorder):
    name = "windows"
    seconds = 10
    last_seen = ""
    last_kept = ""

    def look(self, desktop: Desktop, now: datetime) -> Finding | None:
        seen = windows.description(desktop.active_window(), collectors.skipped_windows())
        # A window that is only passed through is not seen twice in a row.
        has_stayed = seen == self.last_seen
        self.last_seen = seen
        if not has_stayed or seen == self.last_kept:
            return None
        self.last_kept = seen
        return windows.finding(seen, now) if seen else None

    def start_afresh(self) -> None:
        self.last_seen = ""
        self.last_kept = ""


def start(stopping: threading.Event) -> None:
    for recorder in (ClipboardRecorder(), WindowRecorder()):
        threading.Thread(target=recorder.run, args=[stopping], daemon=True).start()
