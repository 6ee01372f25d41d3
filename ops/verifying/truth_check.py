"""Reads every log and blob, and looks for those that should be there."""

from dataclasses import dataclass, field

from conversations import journal
from conversations.journal.tombstones import Forgotten
from conversations.lib import home
from conversations.lib.command import Progress, counted
from conversations.truth import lengths
from conversations.truth.checking import check_log, expected_logs
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.backups import destinations
from ops.verifying.backup_copies import latest_of_this_machine, line_count
from ops.verifying.report import VerifyReport
from ops.wording import ranges


@dataclass
class Faults:
    is_index_behind: bool = False
    logs: set[str] = field(default_factory=set)
    blobs: set[str] = field(default_factory=set)
    patched: set[str] = field(default_factory=set)  # logs in which an earlier repair left stand-ins


def check_truth(sizes: dict[str, int] | None, report: VerifyReport, progress: Progress) -> Faults:
    """`sizes` is how much of each log the index has seen, if there is an index."""
    truth = home.truth()
    faults = Faults()
    sizes = sizes or {}
    forgotten = Forgotten.in_any(truth)
    names = _log_names(truth)
    backed_up = _backed_up(report)
    for name in sorted({*sizes, *backed_up, *expected_logs(truth)} - names):
        if not forgotten.has_log(name):
            faults.logs.add(name)
            report.problems.append(f"{name} is missing.")
    logs_by_blob: dict[str, set[str]] = {blob.name: set() for blob in truth.folder.glob(f"blobs/??/{'[0-9a-f]' * 64}")}
    for name in sorted(names):
        progress(report.logs, len(names))
        earlier_line_total = max(lengths.of(truth, name).lines, backed_up.get(name, 0))
        with LogReader(truth, name) as log:
            checked = check_log(log)
            line_total = log.line_count()
        if checked.stand_ins:
            faults.patched.add(name)
        report.logs += 1
        for digest in checked.blobs:
            logs_by_blob.setdefault(digest, set()).add(name)
        symptoms = []
        if checked.damaged:
            symptoms.append(f"{counted(len(checked.damaged), 'line')} with a wrong checksum")
        if checked.damaged_frames:
            symptoms.append(counted(checked.damaged_frames, "damaged frame"))
        if checked.missing:
            symptoms.append(f"no intact line {ranges(checked.missing)}")
        if checked.disordered:
            symptoms.append(f"{counted(len(checked.disordered), 'line')} out of order")
        if log.committed < sizes.get(name, 0):
            symptoms.append(f"{log.committed:,} committed bytes where it had {sizes[name]:,}")
        if line_total < earlier_line_total:
            symptoms.append(f"only {line_total:,} of its {earlier_line_total:,} lines")
        if truth.rescued_path(name).exists():
            symptoms.append("events that were rescued from an index, and wait for a repair")
        if symptoms:
            faults.logs.add(name)
            report.problems.append(f"{name} has {'; '.join(symptoms)}.")
    for digest, logs in sorted(logs_by_blob.items()):
        report.blobs += 1
        if not truth.holds_blob(digest):
            faults.blobs.add(digest)
            faults.logs |= logs
            report.problems.append(f"The blob {digest} is missing or damaged.")
    return faults


def _log_names(truth: Truth) -> set[str]:
    journals = (path.relative_to(truth.folder).as_posix() for path in truth.folder.glob("journal/*/*.jsonl"))
    return {*(name for name, _ in truth.logs()), *journals}


def _backed_up(report: VerifyReport) -> dict[str, int]:
    """How many lines each log has in this machine's latest backups, which may outlive both the index and state/."""
    known = destinations.known()
    latest = latest_of_this_machine()
    if known.problem:
        report.unchecked.append(known.problem)
    if known.paths and not latest:
        report.unchecked.append("No backup could be reached, so the logs were not compared with one.")
    counts: dict[str, int] = {}
    for backup in latest:
        for name in _log_names(backup):
            # Another machine's journal gets there when that machine forgets something, and need never have been here.
            if name.startswith((f"journal/{journal.writer_id()}/", "threads/", "shared/")):
                counts[name] = max(counts.get(name, 0), line_count(backup, name))
    return counts
