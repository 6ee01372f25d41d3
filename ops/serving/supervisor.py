"""Turns file events and the passing of time into tasks, and keeps the server's children alive."""

import logging
import threading
import time

from conversations.lib import home, jobs
from conversations.truth import lengths
from ingest.collectors.desktop import recorder
from ingest.uploads import dumps
from ingest.watcher import Watcher
from ops.serving import tasks
from ops.serving.ask_socket import AskSocket
from ops.serving.consumers import Consumer
from ops.sync import remembered

SWEEP_SECONDS = 60  # for what events miss: a harness installed later, or no more watches to be had
DEBOUNCE_SECONDS = 0.25
CHECK_SECONDS = 2
SHELVING_SECONDS = 15  # at least, from one round to the next. A live session would otherwise cause one for each line.

logger = logging.getLogger(__name__)


class Supervisor(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.stopping = threading.Event()
        self.watcher = Watcher()
        for name in tasks.QUEUES:
            jobs.forget(name)
        self.consumers = [Consumer("ingest"), Consumer("embed")]
        self.ask_socket = AskSocket()
        self.last_sweep = 0.0
        self.next_shelving = 0.0
        self.has_ingested = False  # since the last round of shelving

    def run(self) -> None:
        recorder.start(self.stopping)
        while not self.stopping.is_set():
            try:
                self.ask_socket.attend()
                self._schedule_tasks()
            except Exception:  # A full disk, say. The viewer is still of use, and the disk may be freed.
                logger.exception("Background work could not be scheduled")
                self.stopping.wait(SWEEP_SECONDS)
            if self.watcher.woken.wait(CHECK_SECONDS):
                # From the first event, not the last: a file that never falls silent must still be read.
                self.stopping.wait(DEBOUNCE_SECONDS)

    def _schedule_tasks(self) -> None:
        revived = [consumer for consumer in self.consumers if consumer.revive()]
        has_lost_a_task = bool(revived)
        sources, has_new_folder = self.watcher.take_changes()
        # By the wall clock, which also runs while the machine sleeps. A jump either way brings a sweep.
        is_sweep = has_lost_a_task or abs(time.time() - self.last_sweep) >= SWEEP_SECONDS
        if is_sweep or has_new_folder:
            self.watcher.renew()
        if is_sweep:
            self.last_sweep = time.time()
            tasks.request(tasks.nightly_if_overdue)
            self._schedule_sync()
            lengths.of_all(home.truth())  # A process reads each note once, and the home page would wait for that.
        for source in [None] if is_sweep else sources:
            tasks.request(tasks.ingest, source)
            self.has_ingested = True
        if any(map(dumps.is_settled, dumps.waiting())) and (is_sweep or not jobs.get("ingest").error):
            tasks.request(tasks.import_dumps)
            self.has_ingested = True
        if self.has_ingested and time.monotonic() >= self.next_shelving:
            tasks.request(tasks.shelve)
            self.has_ingested = False
            self.next_shelving = time.monotonic() + SHELVING_SECONDS

    def _schedule_sync(self) -> None:
        """Its consumer is a whole process, so only an archive that has a remote gets one."""
        if remembered.has_any():
            if not any(consumer.queue == "sync" for consumer in self.consumers):
                self.consumers.append(Consumer("sync"))
            tasks.request(tasks.sync_if_overdue)

    def stop(self) -> None:
        self.stopping.set()
        self.watcher.woken.set()
        self.join()
        self.watcher.stop()
        self.ask_socket.close()
        for consumer in self.consumers:
            consumer.stop()
        for name in tasks.QUEUES:
            jobs.forget(name)
