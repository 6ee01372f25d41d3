"""Notes everything that a pass asks of the file system and the environment, and leaves a receipt.

It listens to Python's own calls, and keeps no list of the places that matter. So no provider can forget to name one.
"""

import glob
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from django.conf import settings
from django.db import connection

from conversations.lib import home
from ingest.shortcut import receipt
from ingest.shortcut.receipt import LISTING, LSTAT, STAT, State

SECOND = 1_000_000_000
# A second write within one tick of a file system's clock may leave a file's times as they were.
FINE_TICK = SECOND // 25
COARSE_TICK = 2 * SECOND
# The pass writes these itself, under the capture lock, so what counts is how it leaves them.
WRITTEN = ("truth/threads", "truth/shared", "truth/blobs", "state")


@dataclass
class _Recording:
    index: str
    written: tuple[str, ...]
    states: dict[tuple[str, str], State | None] = field(default_factory=dict)  # by way and path
    variables: set[str] = field(default_factory=set)

    def note(self, way: str, path: object) -> None:
        """Is called before the pass looks, so that a change while it reads counts as one."""
        if not isinstance(path, str | bytes | os.PathLike):
            return  # a descriptor
        name = os.fsdecode(path)
        if (way, name) in self.states or name.startswith(self.index) or "\0" in name:
            return
        if name.startswith(self.written):
            self.states[way, name] = None
            return
        state = self.states[way, name] = receipt.state_of(way, name)
        changed = state[-1]
        if time.time_ns() - changed < (FINE_TICK if changed % SECOND else COARSE_TICK):
            give_up()


_current: ContextVar[_Recording | None] = ContextVar("recording", default=None)


@contextmanager
def recording() -> Iterator[None]:
    _listen()
    archive = home.folder()
    token = _current.set(_Recording(f"{archive}/index.", tuple(f"{archive}/{name}" for name in WRITTEN)))
    _note_code()
    # Python announces when it opens or lists something, but not when it only looks.
    real_stat = os.stat
    real_lstat = os.lstat
    os.stat = _noting(real_stat, STAT)
    os.lstat = _noting(real_lstat, LSTAT)
    try:
        yield
    finally:
        os.stat = real_stat
        os.lstat = real_lstat
        _current.reset(token)


def give_up() -> None:
    """Says that the next pass may differ although no file has changed. This pass then leaves no receipt."""
    _current.set(None)


def save(text: str, document: str) -> None:
    """Takes what the next pass would print, without and with `--json`. The caller holds the capture lock."""
    _note_code()  # Providers were loaded meanwhile.
    recorded = _current.get()
    if recorded is None:
        return
    give_up()
    paths = {way: [path for how, path in recorded.states if how == way] for way in (STAT, LSTAT, LISTING)}
    states = [recorded.states[way, path] or receipt.state_of(way, path) for way in paths for path in paths[way]]
    variables = sorted(recorded.variables)
    body = {"paths": paths, "variables": variables, "digest": receipt.digest(states, variables)}
    with home.index_lock():
        connection.connection.execute(receipt.CREATE)
        connection.connection.execute(receipt.WRITE, [json.dumps(body | {"text": text, "json": document})])
    connection.close()  # It may fold the write-ahead log in, which would break the seal.
    with suppress(OSError):  # The next pass is then a full one.
        seal = home.folder() / receipt.SEAL
        seal.touch(mode=0o600)
        seal.write_text(receipt.index_seal(str(home.folder())))


class Environment(Mapping[str, str]):
    """The process's variables. Most differ from one shell to the next, so only those that are asked for count."""

    def __getitem__(self, name: str) -> str:
        if recorded := _current.get():
            recorded.variables.add(name)
        return os.environ[name]

    def __iter__(self) -> Iterator[str]:
        give_up()
        return iter(os.environ)

    def __len__(self) -> int:
        return len(os.environ)


def _note(way: str, path: object) -> None:
    if recorded := _current.get():
        recorded.note(way, path)


def _note_code() -> None:
    """An upgrade or an edit changes these files, and a newly installed plugin one of these folders."""
    packages = ("archive_project", *settings.INSTALLED_APPS)
    for name, module in list(sys.modules.items()):
        if name.startswith(packages):
            _note(STAT, getattr(module, "__file__", None))
    for folder in sys.path:
        _note(LISTING, folder or ".")


def _noting(look: Callable[..., os.stat_result], way: str) -> Any:
    def noting(path: Any, *, dir_fd: int | None = None, **options: bool) -> os.stat_result:
        if dir_fd is None:
            _note(way if options.get("follow_symlinks", True) else LSTAT, path)
        return look(path, dir_fd=dir_fd, **options)

    return noting


@cache
def _listen() -> None:
    sys.addaudithook(_hear)  # It cannot be removed, so it is added once.


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        path, _, flags = arguments
        if flags & os.O_ACCMODE == os.O_RDONLY:
            _note(STAT, path)
    elif event in ("os.scandir", "os.listdir"):
        _note(LISTING, arguments[0])
    elif event == "pathlib.Path.glob" and _current.get():
        _note_glob(arguments[0], PurePath(arguments[1]))
    elif event in ("subprocess.Popen", "socket.connect"):
        give_up()


def _note_glob(folder: Path, pattern: PurePath) -> None:
    """From Python 3.13 on, `glob` looks for the plain name at the end of a pattern without `os.lstat` hearing of it."""
    if pattern.name and not glob.has_magic(pattern.name):
        for parent in folder.glob(str(pattern.parent)) if pattern.parent.name else [folder]:
            _note(LSTAT, parent / pattern.name)
