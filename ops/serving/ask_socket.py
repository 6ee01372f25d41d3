"""The socket on which commands hand reading verbs to the server, and the child that answers them."""

import select
import socket
from contextlib import suppress

from conversations.lib import home
from ops.serving.children import Child


class AskSocket:
    """The child is started by the first command that calls, so a server that nobody asks does not pay for it."""

    def __init__(self) -> None:
        self.path = home.state() / "ask.sock"
        self.listener = socket.socket(socket.AF_UNIX)
        self.child: Child | None = None
        # A socket's path may have only about 100 bytes. Without one, commands answer by themselves.
        with suppress(OSError):
            self.path.unlink(missing_ok=True)
            self.listener.bind(str(self.path))
            self.path.chmod(0o600)  # Nobody can connect before it listens.
            self.listener.listen(socket.SOMAXCONN)

    def attend(self) -> None:
        """Starts the child if a command has called and none is there to answer."""
        if self.child and not self.child.is_running():
            self.child.stop()
            self.child = None
        if self.child is None and self._has_caller():
            descriptor = self.listener.fileno()
            self.child = Child("answer", str(descriptor), descriptors=[descriptor])

    def _has_caller(self) -> bool:
        is_listening = self.path.is_socket()
        return is_listening and bool(select.select([self.listener], [], [], 0)[0])

    def close(self) -> None:
        if self.child:
            self.child.stop()
        self.listener.close()
        self.path.unlink(missing_ok=True)
