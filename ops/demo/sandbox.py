"""Moves this process, and so every child of it, to a temporary home that holds only the invented history."""

import os
import signal
import site
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db import connections

from ingest import pipeline
from ops.demo import memories
from ops.demo.stories import STORIES
from ops.demo.transcripts import write

# What is kept is listed, not what is dropped: any provider may add a variable that points at a real store.
KEPT = ("PATH", "TZ", "TZDIR", "TMPDIR", "LANG", "DJANGO_SETTINGS_MODULE", "OPENBLAS_NUM_THREADS")
KEPT_PREFIXES = ("PYTHON", "LC_", "LD_", "DYLD_")


@contextmanager
def entered() -> Iterator[Callable[[], None]]:
    """Yields a function that opens the viewer in the user's own browser, with their own profile."""
    for ending in (signal.SIGTERM, signal.SIGHUP):  # By default these would leave the folder behind.
        signal.signal(ending, lambda *_: sys.exit(0))
    own_environment = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="threadark-demo-") as folder:
        home = Path(folder).resolve()
        archive = home / ".threadark"

        def open_browser() -> None:
            command = [sys.executable, "-P", "-m", "archive_project", "web"]
            environment = own_environment | {"THREADARK_HOME": str(archive)}
            subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

        # There is no moving back: a thread that outlived the server would then find the user's stores.
        _move_to(archive, _environment(home, archive))
        for story in STORIES:
            write(story, home, datetime.now().astimezone())
        pipeline.ingest(source=None, progress=lambda done, total: None, on_wait=lambda: None)
        memories.remember()
        yield open_browser


def _environment(home: Path, archive: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name in KEPT or name.startswith(KEPT_PREFIXES)}
    return kept | {
        "HOME": str(home),
        "THREADARK_HOME": str(archive),
        "THREADARK_SEMANTIC": "off",
        "PYTHONUSERBASE": site.getuserbase(),  # Python looks for `pip install --user` packages below HOME.
    }


def _move_to(archive: Path, environment: dict[str, str]) -> None:
    settings.ARCHIVE_HOME = archive
    connections["default"].settings_dict["NAME"] = str(archive / "index.db")
    os.environ.clear()
    os.environ.update(environment)
