"""Runs the web server and its background work, until a signal ends them."""

import asyncio
import errno
import signal
import socket
import ssl
import sys
from collections.abc import Callable

import uvicorn
from django.conf import settings

from conversations.lib import home
from conversations.lib.errors import ArchiveError
from conversations.truth import disk
from ingest.uploads import dumps
from ops.auth.exposure import Exposure
from ops.serving import address


class _Server(uvicorn.Server):
    async def main_loop(self) -> None:
        # uvicorn's own wakes ten times a second, which is much of what an idle server costs.
        while not await self.on_tick(0):
            await asyncio.sleep(0.5)


def serve(port: int, exposure: Exposure, on_ready: Callable[[], None]) -> None:
    """Returns after SIGINT or SIGTERM, leaving no child behind."""
    if address.is_running():
        raise ArchiveError("This archive is being served already. `threadark web` opens it.")
    _check_certificate(exposure)
    settings.EXPOSURE = exposure
    settings.CSRF_TRUSTED_ORIGINS = [exposure.public_url] if exposure.public_url else []
    with _listen(exposure.host, port) as listener:
        home.create()
        with home.exclusive(address.LOCK, on_wait=lambda: None):
            disk.make_folder(dumps.folder())
            url = exposure.public_url or f"http://127.0.0.1:{listener.getsockname()[1]}"
            disk.write_atomically(home.state() / "address", url.encode())
            address.owner_key()  # A damaged one is refused before any child is started.
            _empty_the_queues()
            _run(listener, exposure, on_ready)


def _empty_the_queues() -> None:
    """The first sweep asks for every task again, so the file is never read back, and its damage cannot matter."""
    with disk.writing(home.folder()):
        for suffix in ("", "-wal", "-shm"):
            (home.folder() / f"queue.db{suffix}").unlink(missing_ok=True)


def _check_certificate(exposure: Exposure) -> None:
    try:
        if exposure.tls_cert:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(exposure.tls_cert, exposure.tls_key, password="")
    except OSError as error:
        raise ArchiveError(
            f"Cannot use {exposure.tls_cert} with {exposure.tls_key}: {error.strerror}. "
            "They must be a certificate and its key, in PEM, without a password."
        ) from error


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = "it is in use by another program" if error.errno == errno.EADDRINUSE else error.strerror
        raise ArchiveError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from error


def _run(listener: socket.socket, exposure: Exposure, on_ready: Callable[[], None]) -> None:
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
            ssl_certfile=exposure.tls_cert or None,
            ssl_keyfile=exposure.tls_key or None,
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
