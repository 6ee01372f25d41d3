"""Answers a client's handshake from the last one, while Django and the MCP SDK are still being imported.

It stands between the client and the server, and passes on every message. So the server sees the whole handshake, and
only a reply that the client already has is held back. It runs before anything heavy, and imports next to nothing.
"""

import atexit
import hashlib
import json
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from conversations.lib import code_stamp

# Their answers depend only on the code, the flags and the requests so far. None holds anything from the archive.
GREETINGS = ("server/discover", "initialize", "tools/list")
FLAGS = {"--ingest", "--write"}
END = b"\0\n"  # Copies of the server's output may stay open until it exits, so the end has to be said.


class _Awaited(NamedTuple):
    file: Path  # in which its result is remembered
    is_answered: bool


def start(arguments: list[str], folder: str) -> None:
    """Takes over standard input and output. Results are remembered in `folder`, which only this user can open."""
    if FLAGS.issuperset(arguments) and not os.isatty(0):
        _Relay(arguments, Path(folder)).start()


class _Relay:
    def __init__(self, arguments: list[str], folder: Path) -> None:
        self.folder = folder
        self.code = code_stamp.current()
        self.said: list[object] = [__file__, sorted(arguments)]
        self.awaited: dict[str, _Awaited] = {}  # by the request's id, as JSON
        self.writing = threading.Lock()
        self.from_client = os.fdopen(os.dup(0), "rb")
        self.to_client = os.fdopen(os.dup(1), "wb")
        server_input, requests = os.pipe()
        replies, self.server_output = os.pipe()
        self.to_server = os.fdopen(requests, "wb")
        self.from_server = os.fdopen(replies, "rb")
        os.dup2(server_input, 0)
        os.dup2(self.server_output, 1)

    def start(self) -> None:
        threading.Thread(target=self._pass_requests, daemon=True).start()
        replying = threading.Thread(target=self._pass_replies, daemon=True)
        replying.start()
        atexit.register(self._finish, replying)

    def _finish(self, replying: threading.Thread) -> None:
        with suppress(OSError):
            os.write(self.server_output, END)
            replying.join(timeout=5)

    def _pass_requests(self) -> None:
        is_greeting = True
        with suppress(OSError), self.to_server:
            for line in self.from_client:
                is_greeting = is_greeting and self._greet(_parsed(line))
                self.to_server.write(line)
                self.to_server.flush()

    def _greet(self, message: dict[str, Any]) -> bool:
        """Answers a message if it can. Returns whether the handshake is still going on."""
        method = str(message.get("method"))
        if method not in GREETINGS or "id" not in message or json.dumps(message["id"]) in self.awaited:
            return method == "notifications/initialized"
        self.said.append({name: value for name, value in message.items() if name != "id"})
        file = self.folder / f"{hashlib.sha256(json.dumps(self.said).encode()).hexdigest()[:32]}.json"
        result = self._recalled(file)
        self.awaited[json.dumps(message["id"])] = _Awaited(file, is_answered=result is not None)
        if result is not None:
            self._reply(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}).encode() + b"\n")
        return method != "tools/list"

    def _pass_replies(self) -> None:
        with suppress(OSError), self.from_server:
            for line in self.from_server:
                if line == END:
                    return
                message = _parsed(line) if self.awaited else {}
                awaited = self.awaited.pop(json.dumps(message["id"]), None) if "id" in message else None
                if awaited:
                    self._remember(awaited.file, message.get("result"))
                if not (awaited and awaited.is_answered):
                    self._reply(line)

    def _reply(self, line: bytes) -> None:
        with self.writing:
            self.to_client.write(line)
            self.to_client.flush()

    def _recalled(self, file: Path) -> object:
        try:
            remembered = _parsed(file.read_bytes())
        except OSError:
            return None
        return remembered.get("result") if remembered.get("code") == self.code else None

    def _remember(self, file: Path, result: object) -> None:
        """A file that is caught half written is no JSON, and so is passed over."""
        if result != self._recalled(file):
            with suppress(OSError):
                file.write_text(json.dumps({"code": self.code, "result": result}))


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}
