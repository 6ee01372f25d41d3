import asyncio
import errno
import signal
import socket
import sys
from collections.abc import Callable

import uvicorn

from conversations import home
from conversations.errors import ArchiveError
from conversations.truth import disk
from ingest import dumps
from ops.serving import address


class _Server(uvicorn.Server):
    async def main_loop(self) -> None:
        # uvicorn's own wakes ten times a second, which is much of what an idle server costs.
        while not await self.on_tick(0):
            await asyncio.sleep(0.5)


def serve(port: int, on_ready: Callable[[], None]) -> None:
    """Returns after SIGINT or SIGTERM, leaving no child behind."""
    if address.is_running():
        raise ArchiveError("This archive is being served already. `threadark web` opens it.")
    with _listen(port) as listener:
        home.create()
        with home.exclusive(address.LOCK, on_wait=lambda: None):
            disk.make_folder(dumps.folder())
            disk.write_atomically(home.state() / "port", str(listener.getsockname()[1]).encode())
            _run(listener, on_ready)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = "it is in use by another program" if error.errno == errno.EADDRINUSE else error.strerror
        raise ArchiveError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from error


def _run(listener: socket.socket, on_ready: Callable[[], None]) -> None:
    from ops.serving.supervisor import Supervisor  # Its queues open a file in the archive, which now exists.

    # uvicorn raises the signal again when it has shut down, and by default that would skip the clean-up below.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(0))
    supervisor = Supervisor()
    supervisor.start()
    try:
        config = uvicorn.Config(
            "archive_project.asgi:application",
            log_level="error",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        config.load()
        on_ready()
        _Server(config).run([listener])
    finally:
        supervisor.stop()
