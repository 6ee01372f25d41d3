"""Optional records of what went on outside conversations. Each is off until the user turns it on.

Unlike a transcript, what they find is masked before it is stored. A day's findings in a project are one thread of the
collector's source, so backup, merge and forget treat them like any other. Plans also go when their thread is forgotten.
"""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path

from conversations.lib.errors import WriteError
from conversations.lib.state_files import DamagedFileError
from conversations.masking import masked_line
from conversations.models import Problem
from conversations.plugins.collectors import enabled_collectors
from conversations.provider import SourceError
from ingest import discovery
from ingest.collectors import browser, plans, recording, repositories
from ingest.collectors.recording import Finding
from ingest.sources.policy import Policy


def collect(sources: Collection[str], policy: Policy) -> list[Problem]:
    """The caller holds the capture lock, and projects the logs afterwards."""
    watched = enabled_collectors()
    machine = discovery.this_machine()
    problems = []
    jobs: list[tuple[str, str, Path, Callable[[], Iterable[Finding]]]] = [
        *(("git-commits", f"{d} --git", Path(d), partial(repositories.commits, Path(d))) for d in watched.git),
        *(("file-changes", f"{d} --files", Path(d), partial(repositories.changes, Path(d))) for d in watched.files),
    ]
    if watched.browser:
        stores = browser.stores(machine) or [machine.home / "(a browser's profile)"]
        jobs += [("browser-history", "--browser", store, partial(browser.visits, store)) for store in stores]
    if watched.plans:
        jobs.append(("agent-plans", "--plans", machine.home, partial(plans.plans, machine, policy)))
    for source, switch, place, find in jobs:
        try:
            if source in sources:
                recording.record(source, place, find(), policy)
        except WriteError:
            raise
        except DamagedFileError as error:
            what = f"The collector {source} is waiting. {error.what}"
            problems.append(Problem(source=source, path=masked_line(str(place), 200), what=what, remedy=error.remedy))
        except (SourceError, OSError) as error:
            what = f"The collector {source} skipped {masked_line(str(place), 200)}: {masked_line(str(error), 200)}."
            remedy = (
                f"It is tried again at each ingest. `threadark work unwatch {masked_line(switch, 200)}` turns it off."
            )
            problems.append(Problem(source=source, path=masked_line(str(place), 200), what=what, remedy=remedy))
    return problems
