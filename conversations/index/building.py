"""Starts and replaces the index, for those who project the truth into it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from conversations.index import file, projecting
from conversations.index.rescue.saving import rescue_all
from conversations.lib import home


def prepare() -> None:
    """Makes the index ready for a writer, who holds the capture lock. One of another schema is started afresh."""
    file.drop_stale_connection()
    if file.version() != file.SCHEMA_VERSION:
        rescue_all(home.truth(), file.path())
        with home.index_lock():
            file.start(file.path())


@contextmanager
def rebuilding() -> Iterator[None]:
    """Directs all writes to a new index, which then replaces the old one. The caller holds the capture lock."""
    rescue_all(home.truth(), file.path())
    with throwaway() as draft:
        yield
        projecting.catch_up()
        file.point_at(file.path())
        with home.index_lock():
            file.remove(file.path())
            draft.replace(file.path())


@contextmanager
def throwaway() -> Iterator[Path]:
    """Directs all reads and writes to a new index, and removes it afterwards. The caller holds the capture lock."""
    draft = file.draft_path()
    try:
        file.start(draft)
        yield draft
    finally:
        file.point_at(file.path())
        file.remove(draft)
