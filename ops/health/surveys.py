"""The health page's survey of the sources. It looks at every source file and every vector, so the last is stored."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from conversations import index
from conversations.index import keeping, shelves
from conversations.lib import config
from ingest.sources import coverage
from retrieval.semantic import embedding, settings, vectors

PERIOD_SECONDS = 1800  # The server takes a survey in each, and one is shown until the next has ended.
MANY_FILES = 1000  # Fewer are looked at in the time that a page takes anyway.


@dataclass(frozen=True)
class Survey:
    sources: list[tuple[coverage.Coverage, coverage.CoverageDetails]]
    absent: list[str]
    semantic: embedding.State | None
    at: datetime

    @property
    def is_slow(self) -> bool:
        return sum(row.found for row, _ in self.sources) >= MANY_FILES


_stored: keeping.Stored[str, Survey] = keeping.Stored("surveys", Survey)


def take() -> Survey:
    with index.reading() as has_archive:
        with shelves.working():
            survey = _survey(embedding.state() if has_archive else None)
        if has_archive:
            _stored.put("last", _version(), survey)
        return survey


def take_if_due() -> None:
    """The caller holds `index.reading`."""
    if not _stored.get("last", _version()):
        take()


def last() -> Survey | None:
    with index.reading() as has_archive:
        if not has_archive:
            return None
        return _stored.get("last", _version()) or _stored.get("last", _version(periods_ago=1))


def period() -> int:
    return int(time.time() // PERIOD_SECONDS)


def _survey(semantic: embedding.State | None) -> Survey:
    sources = coverage.survey(in_detail=True)
    present = [(row, details) for row, details in sources if row.is_present]
    absent = [row.name for row, _ in sources if not row.is_present]
    return Survey(present, absent, semantic, datetime.now(UTC))


def _version(periods_ago: int = 0) -> object:
    """What the user has just switched on or off must show at once."""
    chosen = settings.current()
    switches = config.strings("sources", "disabled"), chosen, vectors.path_of(chosen.model).exists()
    return period() - periods_ago, switches
