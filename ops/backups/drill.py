"""Proves that a backup restores, by restoring it and using the result."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from conversations import index
from conversations.journal.tombstones import Forgotten
from conversations.keys import databases
from conversations.lib import home
from conversations.lib.command import Progress, counted
from conversations.lib.errors import ArchiveError
from conversations.lib.state_files import command
from conversations.models import Thread
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.backups import copying, destinations, generations, seals
from ops.backups.losses import LossFinder
from ops.backups.staging import StagedArchive, run_in, stage
from ops.health import checks
from ops.wording import listed

SAMPLE_THREADS = 3


@dataclass(frozen=True)
class DrillReport:
    generation: str
    files: int
    threads: int
    events: int
    logs_compared: int
    threads_compared: int
    threads_read: int
    searches: int
    warnings: list[str]

    def __str__(self) -> str:
        return (
            f"{self.generation} restores: {counted(self.files, 'file')} verified, {counted(self.threads, 'thread')} "
            f"rebuilt, {self.threads_read} read and {self.searches} found by search; "
            f"{counted(self.logs_compared, 'log')} and {counted(self.threads_compared, 'thread')} "
            "compared with the live archive."
        )


def drill(
    destination: Path,
    *,
    progress: Progress = lambda done, total: None,
    name: str | None = None,
    on_wait: Callable[[], None] = lambda: None,
) -> DrillReport:
    destination = destinations.absolute(destination)
    # The record is of a destination's latest backup, which a drill of an older one says nothing about.
    if name is not None:
        return _drill(destination, name, progress, on_wait)
    with checks.recording_failure("drill", destination):
        result = _drill(destination, None, progress, on_wait)
    checks.record("drill", destination, ok=True, summary=str(result))
    return result


def _drill(destination: Path, name: str | None, progress: Progress, on_wait: Callable[[], None]) -> DrillReport:
    if destination in destinations.known().paths and (absence_problem := destinations.absence_problem(destination)):
        raise ArchiveError(absence_problem)
    try:
        with scratch_folder(on_wait) as folder:
            generation = generations.choose(destination, name)
            staged = stage(generation, folder, progress, other_homes=[], other_destinations=[])
            _require_undamaged(generation, staged)
            # Another machine's backup owes nothing to this machine's archive.
            is_ours = generation in generations.of_this_machine(destination)
            logs = _compare_logs(generation, Truth(folder / "truth")) if is_ours else 0
            threads = _compare_indexes(folder) if is_ours else 0
            read, searches = read_and_search(folder) if staged.threads else (0, 0)
    except OSError as error:
        raise ArchiveError(
            f"Cannot use {error.filename or destination}: {error.strerror}. Mend that, then run the drill again."
        ) from error
    return DrillReport(
        generation=generations.full_name(generation),
        files=staged.files,
        threads=staged.threads,
        events=staged.events,
        logs_compared=logs,
        threads_compared=threads,
        threads_read=read,
        searches=searches,
        warnings=[*staged.warnings, *filter(None, map(seals.seal_problem, generations.available(destination)))],
    )


def _require_undamaged(generation: Path, staged: StagedArchive) -> None:
    if problem := seals.seal_problem(generation):
        raise ArchiveError(f"{problem} Then run `{_drill_command(generation)}`.")
    if damage := [*staged.lost, *staged.mended]:
        destination = generation.parent.parent
        remedy = (
            f"Run `{command('backup', destination)}` to make a sound generation, then `{_drill_command(generation)}`."
        )
        if generation in generations.of_this_machine(destination):
            remedy += " The backup also mends this one, as far as the archive or another backup has the same bytes."
        else:
            remedy += " Only the machine that made this one mends it."
        raise ArchiveError(f"The backup {generation} is damaged: {listed(damage)}. It can still be restored. {remedy}")


def _drill_command(generation: Path) -> str:
    """A failed drill stands in `status` until one has passed."""
    return command("drill", generation.parent.parent)


def scratch() -> Path:
    """Gives the folder that a drill restores into. A killed drill leaves it behind.

    It is in the archive, because the system's temporary folder is often too small.
    """
    return home.state() / "drill"


@contextmanager
def scratch_folder(on_wait: Callable[[], None]) -> Iterator[Path]:
    if not home.state().is_dir():
        with tempfile.TemporaryDirectory(prefix="threadark-drill-") as folder:
            yield Path(folder)
        return
    # The lock keeps retention and `forget` from changing the generation meanwhile.
    with home.exclusive("backup.lock", on_wait):
        generations.discard(scratch())
        try:
            yield scratch()
        finally:
            generations.discard(scratch())


def _compare_logs(generation: Path, restored: Truth) -> int:
    sealed = seals.checked_seal(generation)
    live = home.truth()
    names = [name for name in copying.log_names(restored) if f"truth/{name}" in sealed]
    changed = []
    findings = []
    for name in names:
        with LogReader(restored, name) as copy, LogReader(live, name) as log:
            start = seals.describe_start(log.file, min(copy.committed, log.committed))
            if start != seals.describe(copy.path):
                changed.append(name)
                if not check_log(log).is_sound:
                    findings.append(f"{name} is damaged")
    findings += LossFinder(generation, live, Forgotten.in_any(restored)).among(changed)
    findings += (
        f"the blob {blob.name} is gone"
        for blob in restored.folder.glob("blobs/*/*")
        if blob.relative_to(restored.folder.parent).as_posix() in sealed and not live.blob_path(blob.name).exists()
    )
    if findings:
        raise ArchiveError(
            f"The backup {generation} is sound, but the live archive has lost some of it: {listed(findings)}. "
            f"Run `threadark verify --repair`, then `{_drill_command(generation)}`."
        )
    return len(names)


def _compare_indexes(folder: Path) -> int:
    """A log that was projected equally far by the same parser must give as many events in both."""
    live: dict[tuple[object, ...], int] = {}
    with suppress(index.NoIndexError), index.reading() as has_archive:
        if has_archive:
            rows = Thread.objects.values_list("uid", "log__size", "log__parser_version", "event_count")
            live = {(uid, size, parser_version): events for uid, size, parser_version, events in rows}
    with closing(databases.connect(folder / index.path().name)) as database:
        rebuilt = database.execute(
            "SELECT uid, size, parser_version, event_count "
            "FROM conversations_thread JOIN conversations_log ON conversations_log.id = log_id"
        ).fetchall()
    compared = 0
    findings = []
    for uid, size, parser_version, events in rebuilt:
        expected = live.get((uid, size, parser_version))
        if expected is None:
            continue
        compared += 1
        if events != expected:
            findings.append(f"{uid} has {events} events, not {expected}")
    if findings:
        raise ArchiveError(
            f"The index rebuilt from the backup differs from the live one: {listed(findings)}. Run `threadark verify`."
        )
    return compared


def read_and_search(folder: Path) -> tuple[int, int]:
    """Reads the latest threads, until one is found again by its own words."""
    results = run_in(folder, "search", "--limit", str(SAMPLE_THREADS))[0]["results"]
    unfound = []
    for read, thread in enumerate((result["thread_id"] for result in results), 1):
        events = run_in(folder, "read", thread)[0]["events"]
        words = re.findall(r"(?<!\S)[^\W\d_]{2,24}(?!\S)", " ".join(event["text"] for event in events))
        if words:
            query = " OR ".join(f'"{word}"' for word in sorted(dict.fromkeys(words), key=len, reverse=True)[:5])
            if run_in(folder, "search", "--thread-id", thread, "--", query)[0]["results"]:
                return read, 1
            unfound.append(thread)
    if unfound:
        raise ArchiveError(f"In the restored copy, search does not find {listed(unfound)}. Run `threadark verify`.")
    return len(results), 0
