"""Works out and stores what the viewer's main pages need, so that no visitor has to."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from conversations import index
from conversations.index import keeping, shelves
from conversations.lib.errors import ArchiveError
from conversations.projects import catalog
from ops.health import surveys
from retrieval.code import changes
from retrieval.stats import ledger, periods
from retrieval.work import charts, commitments, streams

_last_round: object = None  # what the last whole round started from


def bring_up_to_date(is_wanted_elsewhere: Callable[[], bool] = lambda: False) -> None:
    """Stores each step's values by themselves, so that little is lost when it gives way to other work."""
    global _last_round
    with index.reading() as has_archive:
        if not (has_archive and shelves.are_in_use()):
            return
        this_round = keeping.version_of_everything(), surveys.period()
    if this_round == _last_round:
        return
    for step in _steps():
        if is_wanted_elsewhere():
            return
        # A wrong price in config.toml, say, stops one step. The page that needs it says so.
        with suppress(ArchiveError), shelves.filling_for_others(), index.reading():
            step()
        # Otherwise this process would come to hold every thread's activity, and nobody asks it for any.
        keeping.free_memory()
    _last_round = this_round


def _steps() -> Iterator[Callable[[], object]]:
    yield catalog.current
    yield commitments.due
    yield ledger.current
    yield periods.active_months
    yield partial(changes.last_edits_everywhere, 0, 0)
    with shelves.filling_for_others(), streams.reading() as work:
        projects = work.projects()[: charts.PROJECTS_IN_OVERVIEW]
    for project in projects:
        yield partial(_draw, project)
    yield partial(commitments.still_open, commitments.IN_OVERVIEW)
    yield surveys.take_if_due


def _draw(project: str) -> None:
    with streams.reading() as work:
        if project in work.directories:
            charts.of_projects(work, [project], charts.STREAMS_IN_OVERVIEW)
