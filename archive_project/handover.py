"""Hands a reading verb to the running server, which has Django, the index and the model loaded already.

`ops.serving.answering` is the other end. This module runs before every such verb, so it imports next to nothing.
"""

import json
import os
import socket
import stat
import sys
import zlib

from conversations.lib.location import archive_folder

# They change nothing in the archive, so running one again here is safe if the server fails half-way.
READING_VERBS = ("search", "read", "handoff", "stats", "blame", "hook")
# A server that is busy or still warming up is not waited for.
GREETING_SECONDS = 0.15
REPLY_SECONDS = 30
HOOK_REPLY_SECONDS = 3


def try_server(verb: str, arguments: list[str]) -> int | None:
    """Prints the server's answer and returns its exit code. Returns None if the verb must run in this process."""
    if verb not in READING_VERBS:
        return None
    try:
        with socket.socket(socket.AF_UNIX) as server:
            reply = _ask(server, verb, arguments)
    except (OSError, ValueError):
        return None
    sys.stderr.write(reply["stderr"])
    try:
        sys.stdout.write(reply["stdout"])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return int(reply["code"])


def socket_path(archive: str) -> str:
    """It lies outside the archive, where it would trip up whatever copies that, and its path could be too long."""
    return f"/tmp/threadark-{os.getuid()}/{zlib.crc32(os.fsencode(archive)):08x}.sock"


def private_folder() -> str | None:
    """Returns the sockets' folder, having made it if need be. Returns None if it is not this user's alone."""
    path = socket_path("")
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        require_private(path)
    except OSError:
        return None
    return os.path.dirname(path)


def require_private(socket_path: str) -> None:
    """Anyone can make a folder of that name in /tmp, and could then pose as the server."""
    folder = os.lstat(os.path.dirname(socket_path))
    if folder.st_uid != os.getuid() or folder.st_mode != stat.S_IFDIR | 0o700:
        raise PermissionError(f"The folder of {socket_path} is not private.")


def _ask(server: socket.socket, verb: str, arguments: list[str]) -> dict[str, str]:
    """Raises ValueError if the server hangs up without an answer, which is how it declines."""
    archive = os.path.realpath(archive_folder())
    path = socket_path(archive)
    require_private(path)
    server.settimeout(GREETING_SECONDS)
    server.connect(path)
    server.recv(1)
    request = {
        "installation": __file__,
        "archive": archive,
        "verb": verb,
        "arguments": arguments,
        "directory": os.getcwd(),
        "environment": dict(os.environ),
        "is_terminal": sys.stdout.isatty(),
    }
    server.settimeout(HOOK_REPLY_SECONDS if verb == "hook" else REPLY_SECONDS)
    socket.send_fds(server, [b"."], [0])  # standard input, which a hook reads
    server.sendall(json.dumps(request).encode())
    server.shutdown(socket.SHUT_WR)
    with server.makefile("rb") as reply:
        answer: dict[str, str] = json.load(reply)
    return answer
