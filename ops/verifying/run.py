"""One verification, and the repair that may follow it."""

from collections.abc import Callable

from conversations import home, index, journal
from conversations.command import Progress
from conversations.errors import ArchiveError
from conversations.forgotten import Forgotten
from conversations.models import Event
from ingest import passes
from ops.forgetting.enforcement import enforce
from ops.verifying import index_check
from ops.verifying.copies import Copies
from ops.verifying.mending import mend
from ops.verifying.report import Report, spans
from ops.verifying.truth_check import Faults, check_truth


def verify(
    *, repair: bool = False, progress: Progress = lambda done, total: None, on_wait: Callable[[], None] | None = None
) -> Report:
    """Holds the capture lock throughout, so that the index and the truth are compared at one moment."""
    if not (home.truth().folder.exists() or index.path().exists()):
        raise ArchiveError(f"There is no archive in {home.folder()}. Run `threadark ingest`, or set THREADARK_HOME.")
    with home.capture_lock(on_wait):
        report, faults = _check(progress)
        if not (repair and (report.problems or faults.is_index_behind)):
            return report
        done = _repair(faults, progress)
        report, _ = _check(progress)
        report.repaired, report.lost = done.repaired, done.lost
        report.unchecked += done.unchecked
        return report


def _check(progress: Progress) -> tuple[Report, Faults]:
    report = Report()
    sizes = index_check.projected_sizes(report)
    faults = check_truth(sizes, report, progress)
    if sizes is not None:
        faults.is_index_behind = index_check.compare(faults.logs, report, progress)
    return report, faults


def _repair(faults: Faults, progress: Progress) -> Report:
    done, truth = Report(), home.truth()
    copies = Copies(truth, done)
    for digest in sorted(faults.blobs):
        copies.replace_blob(digest)
    # The journal comes first, since it says what must not be brought back.
    journals = sorted(name for name in faults.logs if name.startswith("journal/"))
    with journal.locked():
        for name in journals:
            mend(name, copies, Forgotten(), done, has_index=False)
    forgotten = Forgotten.in_any(truth)
    names = sorted(name for name in faults.logs.difference(journals) if not forgotten.has_log(name))
    before = {name: _addresses(name) for name in names if faults.has_index}
    for name in names:
        mend(name, copies, forgotten, done, has_index=faults.has_index)
    enforce(truth, forgotten)  # Reading a copy may have stored the blob of a record as it was before its scrubbing.
    with index.explained(), index.rebuilding():
        passes.project_everything(progress)
    done.repaired.append("The index was rebuilt from the truth.")
    for name, addresses in before.items():
        if gone := addresses - _addresses(name):
            done.lost.append(f"{name}: events {spans({number for _, number in gone})} are no longer in the index.")
    return done


def _addresses(name: str) -> set[tuple[str, int]]:
    return set(Event.objects.filter(thread__log__name=name).values_list("thread__uid", "number"))
