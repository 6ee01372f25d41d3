"""Runs a measurement in a new process, which has none of the server's caches and can have settings of its own."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

import django

from conversations.lib.errors import ArchiveError

Measured = TypeVar("Measured")


def run(measure: Callable[[], Measured]) -> Measured:
    # A fork would inherit the loaded model.
    spawning = multiprocessing.get_context("spawn")
    try:
        with ProcessPoolExecutor(1, spawning, initializer=django.setup) as process:
            return process.submit(measure).result()
    except BrokenExecutor as error:
        raise ArchiveError("The process that was measuring ended early. Nothing has changed. Try again.") from error
