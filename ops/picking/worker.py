"""Runs the picker's slow jobs away from the thread that reads the keyboard."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from conversations import index

Result = TypeVar("Result")


class Worker:
    """One thread, so that the index is opened once. Unlike an executor's, it is not waited for when the user leaves."""

    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    async def run(self, job: Callable[[], Result]) -> Result:
        """A job that is cancelled before its turn is never started."""
        future: Future[Result] = Future()
        self.jobs.put((job, future))
        return await asyncio.wrap_future(future)

    def _work(self) -> None:
        while True:
            job, future = self.jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    with index.translate_errors():
                        future.set_result(job())
                except Exception as error:
                    future.set_exception(error)
