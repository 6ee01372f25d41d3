"""Hands a reading verb to the running server, which has Django, the index and the model loaded already.

`ops.serving.answering` is the other end. This module runs before every such verb, so it imports next to nothing.
"""

import json
import os
import socket
import sys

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


def _ask(server: socket.socket, verb: str, arguments: list[str]) -> dict[str, str]:
    """Raises ValueError if the server hangs up without an answer, which is how it declines."""
    archive = os.path.expanduser(os.environ.get("THREADARK_HOME") or "~/.threadark")  # noqa: PTH111 (pathlib is slow)
    server.settimeout(GREETING_SECONDS)
    server.connect(f"{archive}/state/ask.sock")
    server.recv(1)
    request = {
        "installation": __file__,
        "verb": verb,
        "arguments": arguments,
        "directory": os.getcwd(),  # noqa: PTH109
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
