"""The log of what each hook injected, and why.

It cites what was quoted and copies none of it, so that no words outlive `forget` here.
"""

import json
from collections import deque
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from conversations.keys import private_files
from conversations.lib import home

MAX_BYTES = 500_000  # of the log, and of the one before it


@dataclass(frozen=True)
class Injected:
    label: str
    thread_id: str
    event: int | None
    reason: str


@dataclass
class HookRun:
    at: str
    harness: str = ""
    moment: str = ""
    session_id: str = ""
    milliseconds: int = 0
    characters: int = 0
    injected: list[Injected] = field(default_factory=list)
    reason: str = ""  # why nothing was


def path() -> Path:
    return home.state() / "hooks.log"


def append(run: HookRun) -> None:
    # Each level is made apart, since `parents` would leave the archive's folder open to others.
    home.folder().parent.mkdir(parents=True, exist_ok=True)
    home.folder().mkdir(mode=0o700, exist_ok=True)
    home.state().mkdir(mode=0o700, exist_ok=True)
    line = private_files.stored_line(path(), json.dumps(asdict(run)).encode())
    with path().open("ab") as file:
        file.write(line + b"\n")
        is_full = file.tell() > MAX_BYTES
    if is_full:
        path().replace(_earlier_path())


def latest(count: int) -> list[HookRun]:
    """Returns the last runs, oldest first."""
    lines: deque[bytes] = deque(maxlen=count)
    for file in files():
        lines.extend(file.read_bytes().splitlines())
    runs = []
    for line in lines:
        with suppress(ValueError, TypeError, KeyError):  # A full disk can leave half a line.
            fields = json.loads(private_files.opened_line(path(), line))
            runs.append(HookRun(**fields | {"injected": [Injected(**quoted) for quoted in fields["injected"]]}))
    return runs


def files() -> list[Path]:
    return [file for file in (_earlier_path(), path()) if file.exists()]


def _earlier_path() -> Path:
    return path().with_suffix(".log.1")
