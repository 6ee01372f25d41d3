"""One verification, and the repair that may follow it."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from conversations import index, journal
from conversations.index.rescue.saving import rescue_all
from conversations.journal.tombstones import Forgotten
from conversations.keys import key_copies
from conversations.lib import home
from conversations.lib.command import Progress
from conversations.lib.errors import ArchiveError
from conversations.truth import disk
from conversations.truth.manifest import DamagedManifestError
from ingest import pipeline
from ops.forgetting.erasure import erase_forgotten
from ops.verifying import index_check
from ops.verifying.backup_copies import BackupCopies
from ops.verifying.log_repair import repair_log, retry_lost_lines
from ops.verifying.report import VerifyReport
from ops.verifying.truth_check import Faults, check_truth


def verify(
    *, repair: bool = False, progress: Progress = lambda done, total: None, on_wait: Callable[[], None] | None = None
) -> VerifyReport:
    """Holds the capture lock throughout, so that the index and the truth are compared at one moment."""
    if not (home.truth().folder.exists() or index.path().exists()):
        raise ArchiveError(f"There is no archive in {home.folder()}. Run `threadark ingest`, or set THREADARK_HOME.")
    repairs = VerifyReport()
    if repair:
        _repair_manifest(repairs)
    with suppress(index.NoIndexError), index.translate_errors():  # The check below says what is wrong.
        index.renew_if_released()
    with home.capture_lock(on_wait):
        report, faults = _check(progress)
        if not (repair and _repair(report, faults, repairs, progress)):
            report.repaired = repairs.repaired
            return report
        report, _ = _check(progress)
        report.repaired = repairs.repaired
        report.lost = repairs.lost
        report.unchecked += repairs.unchecked
        return report


def _check(progress: Progress) -> tuple[VerifyReport, Faults]:
    report = VerifyReport()
    if fault := key_copies.fault(home.folder()):
        report.problems.append(fault)
    sizes = index_check.projected_sizes(report)
    faults = check_truth(sizes, report, progress)
    if sizes is not None:
        faults.is_index_behind = index_check.compare(faults.logs, report, progress)
    return report, faults


def _repair_manifest(repairs: VerifyReport) -> None:
    truth = home.truth()
    try:
        truth.check_version()
    except DamagedManifestError:
        with disk.writing(truth.manifest):
            disk.make_folder(truth.set_aside)
            truth.manifest.replace(truth.set_aside / "manifest.damaged")
        truth.create()
        repairs.repaired.append(f"{truth.manifest} was written afresh.")
    if key_copies.fault(home.folder()):
        key_copies.mend(home.folder())
        if not key_copies.fault(home.folder()):
            repairs.repaired.append("Both copies of the archive's key were written afresh.")


def _repair(found: VerifyReport, faults: Faults, repairs: VerifyReport, progress: Progress) -> bool:
    """Returns whether there was anything to do."""
    truth = home.truth()
    copies = BackupCopies(truth, repairs)
    # The journal comes first, since it says what must not be brought back.
    journals = sorted(name for name in faults.logs if name.startswith("journal/"))
    patched_journals = sorted(name for name in faults.patched - faults.logs if name.startswith("journal/"))
    with journal.locked():
        for name in journals:
            repair_log(name, copies, Forgotten(), repairs)
        improved = [name for name in patched_journals if retry_lost_lines(name, copies, Forgotten(), repairs)]
    forgotten = Forgotten.in_any(truth)
    with index.translate_errors():
        rescue_all(truth, index.path())
    in_doubt = {*faults.logs, *faults.patched, *truth.rescued_logs()}
    logs = {name for name in in_doubt if not (name.startswith("journal/") or forgotten.has_log(name))}
    with ExitStack() as connections:
        if logs or faults.blobs:
            copies.add_remotes(connections, logs)
        for digest in sorted(faults.blobs):
            copies.replace_blob(digest)
        for name in sorted(logs):
            if name in faults.logs or truth.rescued_path(name).exists():
                repair_log(name, copies, forgotten, repairs)
            elif retry_lost_lines(name, copies, forgotten, repairs):
                improved.append(name)
    if not (found.problems or faults.is_index_behind or improved):
        return False
    # Reading a copy may have stored the blob of a record as it was before its scrubbing.
    erase_forgotten(truth, forgotten)
    pipeline.rebuild_index(progress)
    repairs.repaired.append("The index was rebuilt from the truth.")
    return True
