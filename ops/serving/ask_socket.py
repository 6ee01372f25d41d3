"""The socket on which commands hand reading verbs to the server, and the child that answers them."""

import select
import socket
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from django.conf import settings

from conversations.lib import home
from ops.serving.children import Child


class AskSocket:
    """The child is started by the first command that calls, so a server that nobody asks does not pay for it."""

    def __init__(self) -> None:
        handover = resolve_name(settings.HANDOVER)
        self.path = Path(handover.socket_path(str(home.folder().resolve())))
        self.is_listening = False
        self.listener = socket.socket(socket.AF_UNIX)
        self.child: Child | None = None
        # Without the socket, commands answer by themselves.
        with suppress(OSError):
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            handover.require_private(str(self.path))
            self.path.unlink(missing_ok=True)
            self.listener.bind(str(self.path))
            self.listener.listen(socket.SOMAXCONN)
            self.is_listening = True

    def attend(self) -> None:
        """Starts the child if a command has called and none is there to answer."""
        if self.child and not self.child.is_running():
            self.child.stop()
            self.child = None
        if self.child is None and self._has_caller():
            descriptor = self.listener.fileno()
            self.child = Child("answer", str(descriptor), descriptors=[descriptor])

    def _has_caller(self) -> bool:
        return self.is_listening and bool(select.select([self.listener], [], [], 0)[0])

    def close(self) -> None:
        if self.child:
            self.child.stop()
        self.listener.close()
        if self.is_listening:
            self.path.unlink(missing_ok=True)
