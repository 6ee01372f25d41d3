"""Tells whether a stored result was worked out by the code that is running. It imports next to nothing."""

import os
import sys
from pathlib import Path

PACKAGES = ("archive_project", "conversations", "ingest", "ops", "retrieval")


def current() -> list[object]:
    """Changes when a file of Threadark does, or a library is installed beside it."""
    top = Path(__file__).parents[2]
    files = [
        os.stat(f"{folder}/{name}")  # noqa: PTH116
        for package in PACKAGES
        for folder, _, names in os.walk(top / package)
        for name in names
        if name.endswith(".py")
    ]
    libraries = [
        Path(folder).stat().st_mtime_ns
        for folder in sys.path
        if folder.endswith("site-packages") and Path(folder).is_dir()
    ]
    # Some package managers give every file the same time.
    return [str(top), sum(file.st_mtime_ns + file.st_size for file in files), libraries]
