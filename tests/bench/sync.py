"""Measures sync on three machines: `python -m tests.bench.sync HISTORY`, for a home full of transcripts."""

import shutil
import sys
import tempfile
from pathlib import Path

import tests.conftest  # noqa: F401  It sets Django up, away from the real home directory.
from tests.machine import append
from tests.ops.sync.fleet import Fleet
from tests.transcripts import Claude

TURNS = 20


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def measure(fleet, history):
    shutil.copytree(history, fleet.folder / "laptop")
    laptop, desktop, spare = map(fleet.machine, ["laptop", "desktop", "spare"])
    fleet.sync_all(laptop, desktop, spare, laptop, desktop)
    print(f"The remote has {size_of(fleet.remote):,} bytes, and the sources {size_of(history):,}.")
    print(f"A sync with nothing new makes {fleet.sync(laptop)['requests']} requests.")
    longest = max(laptop.home.glob(".claude/projects/*/*.jsonl"), key=lambda path: path.stat().st_size)
    print(f"The longest Claude Code session has {longest.stat().st_size:,} bytes.")
    sent = []
    received = []
    for turn in range(TURNS):
        append(longest, bytes(Claude(longest.stem).user(f"Question {turn}", uuid=f"question-{turn}")))
        sent.append(fleet.sync(laptop)["bytes_sent"])
        received.append(fleet.sync(desktop)["bytes_received"])
    print(f"Bytes sent for each new prompt in it: {sent}\nBytes received: {received}")
    print(f"The receiver's state for the remote has {size_of(desktop.archive / 'state/sync'):,} bytes.")


with tempfile.TemporaryDirectory() as folder:
    measure(Fleet(Path(folder)), Path(sys.argv[1]))
