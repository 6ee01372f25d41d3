"""Standard input and output, as the files that the SDK reads and writes.

Its own hand every read, write and flush to a pool of threads and wait for the result, which takes a twentieth of a
search. Here one thread reads ahead, and one writes behind.
"""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO

import anyio


class Requests(anyio.AsyncFile[str]):
    async def __aiter__(self) -> AsyncIterator[str]:
        lines: asyncio.Queue[str] = asyncio.Queue()
        threading.Thread(target=self._read, args=[asyncio.get_running_loop(), lines], daemon=True).start()
        while line := await lines.get():
            yield line

    def _read(self, loop: asyncio.AbstractEventLoop, lines: asyncio.Queue[str]) -> None:
        with suppress(OSError, RuntimeError), self.wrapped as file:  # The loop has closed, if the server was stopped.
            try:
                for line in file:
                    loop.call_soon_threadsafe(lines.put_nowait, line)
            finally:
                loop.call_soon_threadsafe(lines.put_nowait, "")


class Replies(anyio.AsyncFile[str]):
    def __init__(self, file: IO[str], writer: Executor) -> None:
        super().__init__(file)
        self.writer = writer

    async def write(self, text: str) -> int:
        # A failure means that the client has gone. The end of its requests then stops the server.
        self.writer.submit(print, text, end="", file=self.wrapped, flush=True)
        return len(text)

    async def flush(self) -> None:
        """Each write flushes itself."""


@contextmanager
def taken_over() -> Iterator[tuple[Requests, Replies]]:
    """From here on, any other code and any child reads nothing, and prints to standard error."""
    requests = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    with suppress(BrokenPipeError), replies, ThreadPoolExecutor(1) as writer:
        yield Requests(requests), Replies(replies, writer)
