"""Runs the reading verbs that commands hand to the server, one after another, in a process that stays warm.

`archive_project.handover` is the other end. The process is a child of the server, because a verb needs the working
directory, the environment and the main thread to itself.
"""

import io
import json
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from django.conf import settings
from django.core.management import get_commands, load_command_class

from conversations.keys import passphrases, vault
from conversations.lib import code_stamp, home

# Taken from the caller. No other variable is, so that a sandboxed caller cannot choose what the server runs.
CALLERS_VARIABLES = ("TZ", "PWD", "NO_COLOR", "COLUMNS", "THREADARK_SEMANTIC")
# A caller for whom one of these differs would get another answer by itself, and is left to do so.
SHARED_VARIABLES = ("HOME", "THREADARK_MODEL", "THREADARK_RERANKER")
KEYRING_VARIABLES = ("PYTHON_KEYRING_BACKEND", "DBUS_SESSION_BUS_ADDRESS")
REQUEST_SECONDS = 2


@dataclass(frozen=True)
class HandedVerb:
    installation: str
    archive: str
    verb: str
    arguments: list[str]
    directory: str
    environment: dict[str, str]
    is_terminal: bool


class CapturedOutput(io.StringIO):
    def __init__(self, *, is_terminal: bool) -> None:
        super().__init__()
        self.is_terminal = is_terminal

    def isatty(self) -> bool:
        return self.is_terminal


def answer_until_outdated(listener: socket.socket) -> None:
    """Returns when the code on disk is no longer the code that is running. The server then starts a new process."""
    handover = resolve_name(settings.HANDOVER)
    _warm_up()
    is_outdated = _watch_code()
    while True:
        caller, _ = listener.accept()
        # Hanging up without an answer sends the caller back to running the verb itself.
        with caller, suppress(OSError, ValueError):
            if is_outdated():
                return
            with _received(caller) as (handed, stdin):
                is_same_program = handed.installation == handover.__file__ and handed.verb in handover.READING_VERBS
                if is_same_program and _shares_settings(handed) and _has_key(handed):
                    caller.sendall(json.dumps(_run(handed, stdin)).encode())


def _warm_up() -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        _exit_code("search", ["warm up"])
    resolve_name("retrieval.hooks.choosing")  # Imported here, or the first prompt would wait for it.


def _watch_code() -> Callable[[], bool]:
    """An upgrade, or a checkout of another commit, replaces files, which shows in their folders' times."""
    packages = [Path(resolve_name(name).__file__).parent for name in code_stamp.PACKAGES]
    folders = [marker.parent for package in packages for marker in package.rglob("__init__.py")]

    def times() -> list[int]:
        return [folder.stat().st_mtime_ns if folder.is_dir() else 0 for folder in folders]

    at_start = times()
    return lambda: times() != at_start


@contextmanager
def _received(caller: socket.socket) -> Iterator[tuple[HandedVerb, io.TextIOWrapper]]:
    caller.settimeout(REQUEST_SECONDS)
    caller.sendall(b".")
    _, (descriptor,), _, _ = socket.recv_fds(caller, 1, 1)
    with os.fdopen(descriptor, encoding="utf-8") as stdin, caller.makefile("rb") as request:
        yield HandedVerb(**json.load(request)), stdin


def _shares_settings(handed: HandedVerb) -> bool:
    if handed.archive != str(home.folder().resolve()):
        return False
    return all(handed.environment.get(name) == os.environ.get(name) for name in SHARED_VARIABLES)


def _has_key(handed: HandedVerb) -> bool:
    """The server's key must not answer a command that would be refused by itself."""
    if not vault.is_encrypted(home.folder()):
        return True
    has_same_keyring = all(handed.environment.get(name) == os.environ.get(name) for name in KEYRING_VARIABLES)
    return has_same_keyring and vault.would_unlock(home.folder(), handed.environment.get(passphrases.VARIABLE, ""))


def _run(handed: HandedVerb, stdin: io.TextIOWrapper) -> dict[str, object]:
    for name in CALLERS_VARIABLES:
        os.environ.pop(name, None)
        if name in handed.environment:
            os.environ[name] = handed.environment[name]
    time.tzset()
    sys.stdin = stdin
    stdout = CapturedOutput(is_terminal=handed.is_terminal)
    stderr = CapturedOutput(is_terminal=False)
    with chdir(handed.directory), redirect_stdout(stdout), redirect_stderr(stderr):
        code = _exit_code(handed.verb, handed.arguments)
    return {"stdout": stdout.getvalue(), "stderr": stderr.getvalue(), "code": code}


def _exit_code(verb: str, arguments: list[str]) -> object:
    try:
        load_command_class(get_commands()[verb], verb).run_from_argv(["threadark", verb, *arguments])
    except SystemExit as stop:
        return stop.code or 0
    return 0
