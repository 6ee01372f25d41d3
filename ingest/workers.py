"""Shares a large backlog among processes. Each does whole jobs, and they take turns to write the index."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Generic, TypeVar

from django.db import connection

from conversations.lib.command import Progress
from conversations.lib.errors import ArchiveError

Job = TypeVar("Job")
Result = TypeVar("Result")
# Given its number, how many workers there are, and its jobs.
Work = Callable[[int, int, Iterator[Job]], Result]

MIN_SHARED_BYTES = 8 << 20
LAST_JOBS = 40
MAX_WORKERS = 4  # More would only queue for the index, and each costs memory.


class WorkerPool(Generic[Job]):
    def __init__(self, jobs: Sequence[Job], sizes: Sequence[int], progress: Progress) -> None:
        self.jobs = jobs
        self.sizes = sizes
        self.progress = progress
        self.total = sum(sizes)
        # One more than there are cores, since one is usually waiting for the disk or for its turn.
        self.size = 1 if self.total < MIN_SHARED_BYTES else min((os.cpu_count() or 1) + 1, MAX_WORKERS, len(jobs))
        self.leader = os.getpid()

    def run(self, work: Work[Job, Result]) -> list[Result]:
        if self.size == 1:
            return [work(0, 1, self._all_jobs())]
        self.order = _largest_first_at_the_end(self.sizes)
        # Forked, because the children must inherit the capture lock: if this process is killed, they still hold it.
        context = multiprocessing.get_context("fork")
        self.taken = context.Value("q", 0)
        self.done = context.Value("q", 0)
        connection.close()  # An SQLite connection must not cross a fork.
        gc.freeze()  # Otherwise the collector copies every shared page.
        children = []
        try:
            for number in range(1, self.size):
                receiver, sender = context.Pipe(duplex=False)
                child = context.Process(target=self._serve, args=(work, number, sender))
                child.start()
                sender.close()
                children.append((child, receiver))
            return [work(0, self.size, self._next_jobs()), *(self._receive(receiver) for _, receiver in children)]
        finally:
            gc.unfreeze()
            for child, _ in children:
                child.kill()  # Safe at any moment, like any other kill.
                child.join()

    def _all_jobs(self) -> Iterator[Job]:
        done = 0
        for job, size in zip(self.jobs, self.sizes, strict=True):
            self.progress(done, self.total)
            yield job
            done += size

    def _next_jobs(self) -> Iterator[Job]:
        size = 0
        while self.leader in (os.getpid(), os.getppid()):
            # The timeout is for a worker that was killed inside these few lines.
            if not self.taken.get_lock().acquire(timeout=10):
                return
            turn = self.taken.value
            self.taken.value += 1
            self.done.get_obj().value += size
            self.taken.get_lock().release()
            if turn >= len(self.jobs):
                return
            if os.getpid() == self.leader:
                self.progress(self.done.get_obj().value, self.total)
            yield self.jobs[self.order[turn]]
            size = self.sizes[self.order[turn]]

    def _serve(self, work: Work[Job, Result], number: int, sender: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            sender.send(work(number, self.size, self._next_jobs()))
        except BrokenPipeError:
            pass
        except Exception as error:
            sender.send(error)

    def _receive(self, receiver: Connection) -> Result:  # type: ignore[type-var]
        try:
            result: Result = receiver.recv()
        except EOFError:
            raise ArchiveError("A worker process was killed. Nothing is lost; run the command again.") from None
        if isinstance(result, Exception):
            raise result
        return result


def _largest_first_at_the_end(sizes: Sequence[int]) -> list[int]:
    """The jobs in order, but ending with small ones, so that the workers finish together."""
    start = max(0, len(sizes) - LAST_JOBS)
    return [*range(start), *sorted(range(start, len(sizes)), key=lambda job: -sizes[job])]
