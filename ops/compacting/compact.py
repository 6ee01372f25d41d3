"""Packs the logs of idle conversations, and unpacks them again. Each file changes in one rename, or not at all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.db import connection
from django.db.models import Max
from rich.filesize import decimal

from conversations import index
from conversations.index import shrinking
from conversations.lib import home
from conversations.lib.command import Progress, counted
from conversations.lib.errors import ArchiveError
from conversations.models import Log
from conversations.provider import walk
from conversations.truth import manifest, stored
from conversations.truth.checking import check_log, fault_of
from conversations.truth.frames import Form
from conversations.truth.reader import LogReader
from conversations.truth.store import REPAIR, Truth
from ops.compacting import schedule
from ops.wording import listed


@dataclass
class CompactionReport:
    logs: int = 0  # that this run rewrote
    blobs: int = 0
    active: int = 0  # logs that are not idle yet
    bytes_before: int = 0  # of the archive's whole folder
    bytes_after: int = 0
    damaged: list[str] = field(default_factory=list)  # files that were left as they are

    def summary(self, verb: str) -> str:
        if self.logs or self.blobs:
            files = f"{counted(self.logs, 'log')} and {counted(self.blobs, 'blob')}"
            sizes = f"from {decimal(self.bytes_before)} to {decimal(self.bytes_after)}"
            return f"{verb} {files}. The archive went {sizes}."
        return f"{verb} no log. The archive takes {decimal(self.bytes_after)}."

    def require_undamaged(self) -> None:
        if self.damaged:
            raise ArchiveError(f"Damaged, and left as it was: {listed(self.damaged)}. {REPAIR} Then run this again.")


def compact(
    idle_days: float, on_wait: Callable[[], None], progress: Progress = lambda done, total: None
) -> CompactionReport:
    truth = home.truth()
    with index.translate_errors():
        index.renew_if_released()  # It cannot once the capture lock is held.
    with _rewriting(on_wait) as report:
        idle = _idle_logs(idle_days)
        names = sorted(name for name, _ in truth.logs())
        report.active = len(set(names) - idle.keys())
        wanted = [name for name in names if name in idle and not stored.is_compact(truth.folder / name)]
        if wanted:
            manifest.update(truth.folder, at_least=manifest.PACKED)
        for done, name in enumerate(wanted):
            progress(done, len(wanted))
            _pack(truth, name, report)
        shrinking.shrink(list(idle.values()), progress)
    return report


def undo(on_wait: Callable[[], None], progress: Progress = lambda done, total: None) -> CompactionReport:
    """Makes the truth plain again, for `jq` and for earlier releases. An encrypted archive stays as it is."""
    truth = home.truth()
    with _rewriting(on_wait) as report:
        schedule.set_nightly(is_on=False)
        packed = [path for path in truth.stored_files() if stored.form_of(path) is Form.PACKED]
        for done, path in enumerate(packed):
            progress(done, len(packed))
            _convert(path, Form.PLAIN, report)
        found = manifest.read(truth.folder)
        if found and found.version == manifest.PACKED:
            manifest.write(truth.folder, manifest.Manifest(manifest.lowest_version(truth.folder), found.fields))
    return report


def unchanged() -> CompactionReport:
    size = _archive_size()
    return CompactionReport(bytes_before=size, bytes_after=size)


@contextmanager
def _rewriting(on_wait: Callable[[], None]) -> Iterator[CompactionReport]:
    if not home.truth().folder.is_dir():
        raise ArchiveError(f"There is no archive in {home.folder()}. Run `threadark ingest` first.")
    # A backup that had copied the manifest would otherwise meet files of another version.
    with home.capture_lock(on_wait), home.exclusive("backup.lock", on_wait):
        home.truth().remove_all_drafts()
        report = CompactionReport(bytes_before=_archive_size())
        yield report
        connection.close()  # The last to close the index folds its write-ahead log in.
        report.bytes_after = _archive_size()


def _archive_size() -> int:
    size = 0
    for path in walk(home.folder()):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size


def _idle_logs(days: float) -> dict[str, int]:
    """Gives their keys in the index, by name. A history that was copied here yesterday is as idle as its last event."""
    since = datetime.now(UTC) - timedelta(days=days)
    with index.reading() as has_archive:
        if not has_archive:
            return {}
        rows = Log.objects.annotate(latest=Max("threads__updated_at")).values_list("name", "pk", "latest", "modified")
        return {name: key for name, key, latest, modified in rows if not days or (latest or modified or since) <= since}


def _pack(truth: Truth, name: str, report: CompactionReport) -> None:
    """A damaged log is left alone, since a repair has the best chance with the bytes as they are."""
    if fault_of(truth, name):
        report.damaged.append(f"truth/{name}")
        return
    with LogReader(truth, name) as log:
        blobs = check_log(log).blobs
    # The blobs go first, because nothing looks at a log again once it is packed.
    for path in [*map(truth.blob_path, sorted(blobs)), log.path]:
        if not stored.is_compact(path):
            _convert(path, Form.PACKED, report)


def _convert(path: Path, form: Form, report: CompactionReport) -> None:
    try:
        stored.convert(path, form, level=stored.THOROUGH_LEVEL, even_if_same=True)
    except stored.DamagedFramesError:
        report.damaged.append(path.relative_to(home.folder()).as_posix())
        return
    if path.suffix == ".jsonl":
        report.logs += 1
    else:
        report.blobs += 1
