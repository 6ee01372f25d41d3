"""The background work. huey loses a killed worker's task, so each is a sweep over stored state, safe to run again.

Embedding and the nightly round have a queue of their own, so that they never stand in front of an ingest.
So has syncing, which waits for the network, and must not wait for hours of embedding.
"""

import time
from contextlib import suppress
from typing import Any

from huey import SqliteHuey

from conversations.keys import databases
from conversations.lib import home, jobs
from conversations.lib.errors import ArchiveError
from ingest import pipeline
from ingest.uploads import dumps
from ops.health import nightly
from ops.serving import shelving
from ops.sync import unattended
from retrieval.semantic import embedding

# On a full disk a round cannot record that it ran, and would otherwise run again at every sweep.
SECONDS_BETWEEN_ROUNDS = 3600
_next_round = 0.0


def _queue(name: str) -> SqliteHuey:
    path = home.folder() / "queue.db"
    return SqliteHuey(
        name, filename=str(path), factory=databases.factory(path), results=False, immediate=False, fsync=False
    )


QUEUES = {name: _queue(name) for name in ("ingest", "embed", "sync")}


def request(task: Any, *arguments: object) -> None:
    """Queues a task unless the same one is waiting, so that a busy file cannot pile them up."""
    wanted = task.s(*arguments)
    if not any((waiting.name, waiting.args) == (wanted.name, wanted.args) for waiting in task.huey.pending()):
        task.huey.enqueue(wanted)


@QUEUES["ingest"].task()  # type: ignore[untyped-decorator]
def ingest(source: str | None) -> None:
    with jobs.running("ingest") as job:
        outcome = pipeline.ingest(source=source, progress=job.advance, on_wait=lambda: None)
        # After a failure, such as having no network for the download, only a sweep tries again.
        if source is None or (outcome.new_events and not jobs.get("embed").error):
            request(embed)


@QUEUES["ingest"].task()  # type: ignore[untyped-decorator]
def import_dumps() -> None:
    with jobs.running("ingest") as job:
        dumps.import_settled(job.advance)
        request(embed)


@QUEUES["ingest"].task()  # type: ignore[untyped-decorator]
def shelve() -> None:
    """Gives way to an ingest that is waiting, after which the supervisor asks for it again."""
    with suppress(ArchiveError):  # `status` reports an index that cannot be read.
        shelving.bring_up_to_date(lambda: QUEUES["ingest"].pending_count() > 0)


@QUEUES["embed"].task()  # type: ignore[untyped-decorator]
def embed() -> None:
    with jobs.running("embed") as job:
        embedding.embed(progress=job.advance, on_wait=lambda: None)


@QUEUES["embed"].task()  # type: ignore[untyped-decorator]
def nightly_if_overdue() -> None:
    """Asked for by every sweep, since huey would skip a periodic run that falls while the machine sleeps."""
    global _next_round
    if time.monotonic() >= _next_round and nightly.is_overdue():
        _next_round = time.monotonic() + SECONDS_BETWEEN_ROUNDS
        nightly.run(on_wait=lambda: None)


@QUEUES["sync"].task()  # type: ignore[untyped-decorator]
def sync_if_overdue() -> None:
    with suppress(ArchiveError):  # `status` reports a damaged setting, or a damaged record of a remote.
        unattended.sync_overdue()
