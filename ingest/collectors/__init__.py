"""Optional records of what went on outside conversations. Each is off until the user turns it on.

Unlike a transcript, what they find is masked before it is stored. A day's findings in a project are one thread of the
collector's source, so backup, merge and forget treat them like any other. Plans also go when their thread is forgotten.
"""

import shlex
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from conversations.lib.errors import WriteError
from conversations.lib.state_files import DamagedFileError
from conversations.masking import masked, masked_line
from conversations.models import Problem
from conversations.plugins.collectors import enabled_collectors
from conversations.provider import SourceError
from ingest import discovery
from ingest.collectors import beads, browser, plans, recording, repositories, visits
from ingest.collectors.recording import Finding, Sift
from ingest.sources.policy import Policy


@dataclass(frozen=True)
class Collector:
    source: str
    flags: str  # by which `work unwatch` turns it off
    path: Path
    find: Callable[[], Iterable[Finding]]
    sift: Sift = list


def collect(sources: Collection[str], policy: Policy) -> list[Problem]:
    """Runs the collectors that are on. The caller holds the capture lock, and projects the logs afterwards."""
    problems = []
    for collector in _collectors(policy):
        source = collector.source
        if source not in sources:
            continue
        path = masked_line(str(collector.path), 200)
        try:
            recording.record(source, collector.path, collector.find(), policy, collector.sift)
        except WriteError:
            raise
        except DamagedFileError as error:
            what = f"The collector {source} is waiting. {error.what}"
            problems.append(Problem(source=source, path=path, what=what, remedy=error.remedy))
        except (SourceError, OSError) as error:
            what = f"The collector {source} skipped {path}: {masked_line(str(error), 200)}."
            unwatch = f"threadark work unwatch {masked(collector.flags)}"
            remedy = f"It is tried again at each ingest. `{unwatch}` turns it off."
            problems.append(Problem(source=source, path=path, what=what, remedy=remedy))
    return problems


def _collectors(policy: Policy) -> Iterator[Collector]:
    enabled = enabled_collectors()
    machine = discovery.this_machine()
    for folder in enabled.git:
        yield _in_folder("git-commits", "--git", folder, repositories.commits)
    for folder in enabled.files:
        yield _in_folder("file-changes", "--files", folder, repositories.changes)
    for folder in enabled.beads:
        yield _in_folder("beads", "--beads", folder, beads.changes)
    if enabled.browser:
        for store in browser.stores(machine) or [machine.home / "(a browser's profile)"]:
            yield Collector(visits.SOURCE, "--browser", store, partial(browser.visits, store), visits.without_repeats)
    if enabled.plans:
        yield Collector("agent-plans", "--plans", machine.home, partial(plans.plans, machine, policy))


def _in_folder(source: str, flag: str, folder: str, find: Callable[[Path], Iterable[Finding]]) -> Collector:
    return Collector(source, shlex.join([folder, flag]), Path(folder), partial(find, Path(folder)))
