"""Reads every log and blob, and looks for those that should be there."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from conversations import home, journal
from conversations.command import Progress, counted
from conversations.forgotten import Forgotten
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.backups import generations
from ops.verifying.copies import holds_blob, reachable
from ops.verifying.report import Report, spans


@dataclass
class Faults:
    has_index: bool
    is_index_behind: bool = False
    logs: set[str] = field(default_factory=set)
    blobs: set[str] = field(default_factory=set)


def check_truth(sizes: dict[str, int] | None, report: Report, progress: Progress) -> Faults:
    """`sizes` is how much of each log the index has seen, if there is an index."""
    truth, faults = home.truth(), Faults(has_index=sizes is not None)
    sizes, forgotten = sizes or {}, Forgotten.in_any(truth)
    names = _log_names(truth)
    for name in sorted({*sizes, *_backed_up(report)} - names):
        if not forgotten.has_log(name):
            faults.logs.add(name)
            report.problems.append(f"{name} is missing.")
    users: dict[str, set[str]] = {blob.name: set() for blob in truth.folder.glob(f"blobs/??/{'[0-9a-f]' * 64}")}
    for name in sorted(names):
        progress(report.logs, len(names))
        with LogReader(truth, name) as log:
            checked = check_log(log)
        report.logs += 1
        for digest in checked.blobs:
            users.setdefault(digest, set()).add(name)
        signs = [
            checked.damaged and f"{counted(len(checked.damaged), 'line')} with a wrong checksum",
            checked.missing and f"no intact line {spans(checked.missing)}",
            checked.disordered and f"{counted(len(checked.disordered), 'line')} out of order",
            log.committed < sizes.get(name, 0) and f"{log.committed:,} committed bytes where it had {sizes[name]:,}",
        ]
        if any(signs):
            faults.logs.add(name)
            report.problems.append(f"{name} has {'; '.join(str(sign) for sign in signs if sign)}.")
    for digest, logs in sorted(users.items()):
        report.blobs += 1
        if not holds_blob(truth, digest):
            faults.blobs.add(digest)
            faults.logs |= logs
            report.problems.append(f"The blob {digest} is missing or damaged.")
    return faults


def _log_names(truth: Truth) -> set[str]:
    journals = (path.relative_to(truth.folder).as_posix() for path in truth.folder.glob("journal/*/*.jsonl"))
    return {*(name for name, _ in truth.logs()), *journals}


def _backed_up(report: Report) -> Iterator[str]:
    """The logs in this machine's latest backup: the index knows no journal, and forgets a log when it is rebuilt."""
    latest = next((path for path in reachable() if path.parent.name == journal.writer_id()), None)
    if latest:
        yield from _log_names(Truth(latest / "truth"))
    elif generations.remembered():
        report.unchecked.append("No backup could be reached, so missing logs were looked for only by the index.")
