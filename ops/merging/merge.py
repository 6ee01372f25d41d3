"""A merge: the journal first, since it says what to forget, then the logs, then the index."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from conversations import index, journal
from conversations import provider as api
from conversations.index.rescue.saving import rescue_all
from conversations.journal.tombstones import LOCAL, SCRUB, Forgotten, as_arrived, log_id
from conversations.lib import home
from conversations.lib.command import Progress
from conversations.lib.errors import ArchiveError, WriteError
from conversations.models import Log
from conversations.plugins import registry
from conversations.truth import disk
from conversations.truth.checking import fault_of
from conversations.truth.reader import LogReader
from conversations.truth.store import source_of
from conversations.truth.writer import set_tail_aside
from ingest import pipeline
from ingest.forgotten import sweep_marker
from ingest.sources.policy import Policy
from ops.forgetting import forget, grace, journals, relatives
from ops.forgetting.erasure import erase_forgotten
from ops.merging import logs, other_archives
from ops.merging.exclusion import is_allowed
from ops.merging.offers import Offer, Outcome
from ops.merging.report import IndexProblem, MergeReport
from ops.merging.store import MergeStore

# An erased entry would keep its original, which a third machine may still have, from ever being merged.
NEVER_MERGED = (*LOCAL, journals.ERASED)


def merge(
    path: Path, *, progress: Progress = lambda done, total: None, on_wait: Callable[[], None] | None = None
) -> MergeReport:
    truths = other_archives.truths_at(path)
    report = MergeReport([str(truth.folder.parent) for truth in truths])
    merge_offers([Offer(truth) for truth in truths], report, progress, on_wait)
    erase_what_is_due(report, on_wait)
    return report


def merge_offers(
    offers: Sequence[Offer],
    report: MergeReport,
    progress: Progress,
    on_wait: Callable[[], None] | None,
    *,
    is_routine: bool = False,
) -> None:
    """A routine merge follows an ingest, and may run every few minutes. It reads only the logs that are on offer."""
    with home.capture_lock(on_wait), index.translate_errors():
        ours = home.truth()
        ours.remove_drafts()
        if not is_routine:
            rescue_all(ours, index.path())  # It also notes the lengths of logs that only the index knew.
        names = {offer: offer.log_names() for offer in offers}
        _merge_journals(names, report)
        forgotten = Forgotten.in_any(ours)
        if not is_routine or sweep_marker().exists():
            erase_forgotten(ours, forgotten)
        index.prepare()
        _merge_logs(names, forgotten, report, progress)
    # This also takes what has just been hidden out of the index.
    outcome = pipeline.ingest(progress=progress, on_wait=on_wait, capture=False)
    report.threads = outcome.threads
    report.events = outcome.events
    report.problems = [IndexProblem(problem.what, problem.remedy) for problem in outcome.problems]


def erase_what_is_due(report: MergeReport, on_wait: Callable[[], None] | None) -> None:
    try:
        if forget.is_sweep_due():
            swept = forget.sweep_again(on_wait or (lambda: None))
            report.erased = swept.threads
            report.unreached = swept.unreached
        report.pending = grace.pending()
    except WriteError:
        raise
    except ArchiveError as error:
        report.fail(home.folder(), error)


def _merge_journals(offered: dict[Offer, list[str]], report: MergeReport) -> None:
    ours = home.truth()
    before = Forgotten.in_any(ours)
    entries = [entry for offer in offered for entry in offer.entries(report) if entry.kind not in NEVER_MERGED]
    if any(entry.kind == SCRUB for entry in journal.lacking(entries)):
        disk.write_atomically(sweep_marker(), b"")  # The sweep is then due, even if this run is killed.
    report.journal_entries += journal.adopt([as_arrived(journals.cleaned(entry, before)) for entry in entries])
    if newly_hidden := Forgotten.in_any(ours).hidden - before.hidden:
        relatives.note_relatives(newly_hidden)
        hidden = Forgotten.in_any(ours).hidden - before.hidden
        names = {name for name, _ in ours.logs() if log_id(name) in hidden}
        report.hidden += len(names)
        # Those that are still on offer are counted when the logs are gone through.
        report.forgotten += len(names.difference(*offered.values()))


def _merge_logs(offered: dict[Offer, list[str]], forgotten: Forgotten, report: MergeReport, progress: Progress) -> None:
    loaded = registry.load()  # Only now does it know the custom sources that came with the journal.
    policy = Policy.current(loaded.disabled)
    stores = {}
    for offer in offered:
        stores[offer] = MergeStore(home.truth().folder, offer.truth, forgotten, offer.blanked_titles())
        for path in offer.incomplete_files():
            report.fail(path, "It is missing or incomplete in the backup. If the folder is syncing, merge again later.")
    jobs = [(offer, name) for offer, names in offered.items() for name in names]
    for done, (offer, name) in enumerate(jobs):
        progress(done, len(jobs))
        merge_it = partial(_merge_log, name, stores[offer], Policy() if offer.is_own else policy, loaded.providers)
        try:
            report.count(offer.take(name, merge_it, partial(_holds_ours, name, stores[offer], loaded.providers)))
        except WriteError:
            raise
        except (ArchiveError, OSError) as error:
            report.fail(offer.truth.folder / name, error)


def _merge_log(name: str, store: MergeStore, policy: Policy, providers: dict[str, api.Provider]) -> Outcome:
    if store.forgotten.conceals(name):
        return "forgotten"
    with LogReader(store.other, name) as theirs, LogReader(store, name) as ours:
        if logs.is_start_of(theirs, ours):
            return "unchanged"
        if _is_of_forgotten_parent(theirs, policy):
            return "forgotten"
        if not is_allowed(theirs, policy, providers):
            return "excluded"
        other_archives.require_sound(theirs)
        if fault := fault_of(home.truth(), name):
            raise ArchiveError(f"This archive's copy {fault}. Run `threadark verify --repair`, then merge again.")
        if not ours.committed:
            _reproject_whole(name)
            set_tail_aside(ours.path, 0, store.set_aside)
            logs.copy_log(theirs, store)
            return "added"
        merger = logs.LogMerger(ours, theirs, store, providers.get(source_of(name)))
        return "updated" if merger.run(before_change=lambda: _reproject_whole(name)) else "unchanged"


def _holds_ours(name: str, store: MergeStore, providers: dict[str, api.Provider]) -> bool:
    """Whether a merge in the other direction would add nothing."""
    with LogReader(store.other, name) as theirs, LogReader(store, name) as ours:
        if logs.is_start_of(ours, theirs):
            return True
        return not logs.LogMerger(theirs, ours, store, providers.get(source_of(name))).would_change()


def _is_of_forgotten_parent(log: LogReader, policy: Policy) -> bool:
    if not policy.forgotten.threads:
        return False
    return policy.is_forgotten(log_id(log.name), source_of(log.name), log.layout().header.get("parent") or "")


def _reproject_whole(name: str) -> None:
    """Projecting only what was appended would miss the records that a merge adds to an earlier revision."""
    Log.objects.filter(name=name).update(checkpoint=None)
