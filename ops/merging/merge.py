"""A merge: the journal first, since it says what to forget, then the logs, then the index."""

from collections.abc import Callable
from pathlib import Path

from conversations import index, journal
from conversations import provider as api
from conversations.index.rescue.saving import rescue_all
from conversations.journal.redactions import Redactions
from conversations.journal.tombstones import LOCAL, SCRUB, Forgotten, as_arrived, log_id
from conversations.lib import home
from conversations.lib.command import Progress
from conversations.lib.errors import ArchiveError, WriteError
from conversations.models import Log
from conversations.plugins import registry
from conversations.truth import disk
from conversations.truth.checking import fault_of
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth, source_of
from conversations.truth.writer import set_tail_aside
from ingest import pipeline
from ingest.forgotten import sweep_marker
from ingest.sources.policy import Policy
from ops.forgetting import forget, grace, journals, relatives
from ops.forgetting.erasure import erase_forgotten
from ops.merging import logs, other_archives
from ops.merging.exclusion import is_allowed
from ops.merging.report import IndexProblem, MergeReport
from ops.merging.store import MergeStore


def merge(
    path: Path, *, progress: Progress = lambda done, total: None, on_wait: Callable[[], None] | None = None
) -> MergeReport:
    truths = other_archives.truths_at(path)
    report = MergeReport([str(truth.folder.parent) for truth in truths])
    with home.capture_lock(on_wait), index.translate_errors():
        ours = home.truth()
        ours.remove_drafts()
        rescue_all(ours, index.path())  # It also notes the lengths of logs that only the index knew.
        _merge_journals(truths, report)
        forgotten = Forgotten.in_any(ours)
        erase_forgotten(ours, forgotten)
        index.prepare()
        stores = [
            MergeStore(ours.folder, truth, forgotten, Redactions(Forgotten.in_any(truth).erased_titles()))
            for truth in truths
        ]
        _merge_logs(stores, report, progress)
    # This also takes what has just been hidden out of the index.
    outcome = pipeline.ingest(progress=progress, on_wait=on_wait, capture=False)
    report.threads = outcome.threads
    report.events = outcome.events
    report.problems = [IndexProblem(problem.what, problem.remedy) for problem in outcome.problems]
    try:
        _erase_what_is_due(report, on_wait or (lambda: None))
    except WriteError:
        raise
    except ArchiveError as error:
        report.fail(home.folder(), error)
    return report


def _merge_journals(truths: list[Truth], report: MergeReport) -> None:
    ours = home.truth()
    before = Forgotten.in_any(ours)
    # An erased entry would keep its original, which a third machine may still have, from ever being merged.
    never_merged = (*LOCAL, journals.ERASED)
    entries = [entry for truth in truths for entry in _journal_of(truth, report) if entry.kind not in never_merged]
    if any(entry.kind == SCRUB for entry in journal.lacking(entries)):
        disk.write_atomically(sweep_marker(), b"")  # The sweep is then due, even if this run is killed.
    report.journal_entries = journal.adopt([as_arrived(journals.cleaned(entry, before)) for entry in entries])
    if newly_hidden := Forgotten.in_any(ours).hidden - before.hidden:
        relatives.note_relatives(newly_hidden)
        hidden = Forgotten.in_any(ours).hidden - before.hidden
        names = [name for name, _ in ours.logs() if log_id(name) in hidden]
        report.hidden = len(names)
        # Those that an archive on offer still has are counted when its logs are gone through.
        report.forgotten += sum(not any((truth.folder / name).exists() for truth in truths) for name in names)


def _erase_what_is_due(report: MergeReport, on_wait: Callable[[], None]) -> None:
    if forget.is_sweep_due():
        swept = forget.sweep_again(on_wait)
        report.erased = swept.threads
        report.unreached = swept.unreached
    report.pending = grace.pending()


def _journal_of(truth: Truth, report: MergeReport) -> list[journal.JournalEntry]:
    for name in journal.files(truth):
        with LogReader(truth, name) as log:
            try:
                other_archives.require_sound(log)
            except ArchiveError as error:
                report.fail(log.path, error)
    return journal.entries(truth)


def _merge_logs(stores: list[MergeStore], report: MergeReport, progress: Progress) -> None:
    loaded = registry.load()  # Only now does it know the custom sources that came with the journal.
    policy = Policy.current(loaded.disabled)
    for store in stores:
        for path in other_archives.incomplete_files(store.other):
            report.fail(path, "It is missing or incomplete in the backup. If the folder is syncing, merge again later.")
    jobs = [(store, name) for store in stores for name, _ in sorted(store.other.logs())]
    for done, (store, name) in enumerate(jobs):
        progress(done, len(jobs))
        try:
            _merge_log(name, store, policy, loaded.providers, report)
        except WriteError:
            raise
        except (ArchiveError, OSError) as error:
            report.fail(store.other.folder / name, error)


def _merge_log(
    name: str, store: MergeStore, policy: Policy, providers: dict[str, api.Provider], report: MergeReport
) -> None:
    if store.forgotten.conceals(name):
        report.forgotten += 1
        return
    with LogReader(store.other, name) as theirs, LogReader(store, name) as ours:
        if logs.is_start_of(theirs, ours):
            report.unchanged += 1
            return
        if _is_of_forgotten_parent(theirs, policy):
            report.forgotten += 1
            return
        if not is_allowed(theirs, policy, providers):
            report.excluded += 1
            return
        other_archives.require_sound(theirs)
        if fault := fault_of(home.truth(), name):
            raise ArchiveError(f"This archive's copy {fault}. Run `threadark verify --repair`, then merge again.")
        if not ours.committed:
            _reproject_whole(name)
            set_tail_aside(ours.path, 0, store.set_aside)
            logs.copy_log(theirs, store)
            report.added += 1
            return
        merger = logs.LogMerger(ours, theirs, store, providers.get(source_of(name)))
        if merger.run(before_change=lambda: _reproject_whole(name)):
            report.updated += 1
        else:
            report.unchanged += 1


def _is_of_forgotten_parent(log: LogReader, policy: Policy) -> bool:
    if not policy.forgotten.threads:
        return False
    return policy.is_forgotten(log_id(log.name), source_of(log.name), log.layout().header.get("parent") or "")


def _reproject_whole(name: str) -> None:
    """Projecting only what was appended would miss the records that a merge adds to an earlier revision."""
    Log.objects.filter(name=name).update(checkpoint=None)
