"""Writes one generation. It takes no capture lock: what precedes a log's last commit does not change."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from rich.filesize import decimal

from conversations.journal.tombstones import Forgotten
from conversations.lib import config, home
from conversations.lib.command import Progress, counted
from conversations.lib.errors import ArchiveError, WriteError
from conversations.lib.state_files import command
from conversations.truth import disk
from conversations.truth.checking import check_log, expected_logs
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.backups import copying, destinations, generations, seals
from ops.backups.copying import FileDescription
from ops.backups.losses import LossFinder, listed
from ops.backups.repair import BackupRepair
from ops.backups.retention import Retention
from ops.health import checks

MOST_WARNINGS = 5


@dataclass(frozen=True)
class BackupReport:
    generation: str
    path: str
    files: int
    linked: int
    bytes: int
    copied_bytes: int
    thinned: list[str]
    lost: list[str]
    pinned: str | None
    warnings: list[str]

    @property
    def summary(self) -> str:
        return (
            f"Backed up {counted(self.files, 'file')} to {self.path}: {decimal(self.copied_bytes)} copied, "
            f"{counted(self.linked, 'file')} linked, {counted(len(self.thinned), 'old generation')} removed."
        ) + (f" Pinned {self.pinned}, which holds what was lost." if self.pinned else "")

    def __str__(self) -> str:
        more = [f"And {len(self.warnings) - MOST_WARNINGS:,} more."] if len(self.warnings) > MOST_WARNINGS else []
        return " ".join([self.summary, *self.warnings[:MOST_WARNINGS], *more])


def back_up(
    destination: Path,
    *,
    progress: Progress = lambda done, total: None,
    accept_loss: bool = False,
    reseal: bool = False,
    on_wait: Callable[[], None] = lambda: None,
) -> BackupReport:
    destination = destinations.absolute(destination)
    if not (home.truth().folder.is_dir() or home.state().is_dir()):
        raise ArchiveError(f"There is no archive in {home.folder()} to back up. Run `threadark ingest` first.")
    with checks.recording_failure("backup", destination):
        retention = Retention.configured()
        try:
            home.create()
            with _backup_lock(on_wait):
                backup = _write_generation(destination, retention, progress, accept_loss=accept_loss, reseal=reseal)
        except OSError as error:
            raise ArchiveError(
                f"Cannot use {error.filename or destination}: {error.strerror}. Mend that, then run the backup again."
            ) from error
    checks.record("backup", destination, ok=True, summary=str(backup))
    return backup


def _backup_lock(on_wait: Callable[[], None]) -> ExitStack:
    lock = ExitStack()
    # A disk that is too full, or too broken, to make the lock's file cannot be giving it to anyone else.
    with suppress(WriteError):
        lock.enter_context(home.exclusive("backup.lock", on_wait))
    return lock


def _write_generation(
    destination: Path, retention: Retention, progress: Progress, *, accept_loss: bool, reseal: bool
) -> BackupReport:
    destinations.prepare(destination)
    warnings = destinations.remember(destination)
    folder = generations.own_folder(destination)
    for unfinished in folder.glob(".[0-9]*Z"):
        generations.discard(unfinished)
    repair = BackupRepair(destination)
    repair.run(reseal=reseal)
    generation = _new_generation_path(folder)
    draft = _DraftGeneration(folder / f".{generation.name}", repair)
    forgotten = Forgotten.in_any(home.truth())
    try:
        draft.fill(forgotten, progress)
        losses = draft.losses()
        if losses and not accept_loss:
            raise _refusal(destination, losses)
        if draft.newly_short and not accept_loss:
            raise ArchiveError(f"The archive is damaged: {listed(draft.newly_short)}. {_remedies(destination)}")
        if draft.short:
            warnings.append(
                f"Cut short or missing in the archive: {listed(draft.short)}. Run `threadark verify --repair`."
            )
        for holder, lost in losses.items():
            disk.write_atomically(generations.pin_of(holder), "".join(f"{loss}\n" for loss in lost).encode())
        origin = seals.SealOrigin(generations.next_number(destination), destinations.known().paths, draft.journals)
        seals.write_seal(draft.folder, draft.files, origin)
        generations.rename(draft.folder, generation)
    finally:
        with suppress(ArchiveError):  # The first failure is the one to report, and the next run tidies up.
            generations.discard(draft.folder)
    return BackupReport(
        generation=generations.full_name(generation),
        path=str(generation),
        files=len(draft.files),
        linked=draft.linked,
        bytes=draft.bytes,
        copied_bytes=draft.copied_bytes,
        thinned=retention.remove_expired(destination),
        lost=[loss for lost in losses.values() for loss in lost],
        pinned=next(map(generations.full_name, losses), None),
        warnings=[*warnings, *repair.warnings],
    )


def _refusal(destination: Path, losses: dict[Path, list[str]]) -> ArchiveError:
    holder, lost = next(iter(losses.items()))
    return ArchiveError(
        f"The archive has lost what the backup {holder} holds: {listed(lost)}. {_remedies(destination)}"
    )


def _remedies(destination: Path) -> str:
    return f"{_repair_first(destination)} To go on without what was lost, back up to {destination} with --accept-loss."


def _repair_first(destination: Path) -> str:
    return f"No backup was made or removed. Run `threadark verify --repair`, then `{command('backup', destination)}`."


def _new_generation_path(folder: Path) -> Path:
    time = datetime.now(UTC)
    # A clock that stands still, or was set back, may give a name twice.
    while (path := folder / time.strftime(generations.NAME_FORMAT)).exists():
        time += timedelta(microseconds=1)
    return path


class _DraftGeneration:
    def __init__(self, folder: Path, repair: BackupRepair) -> None:
        self.folder = folder
        self.repair = repair
        self.files: dict[str, FileDescription] = {}
        self.journals: dict[str, int] = {}
        self.short: list[str] = []  # logs that the archive once had more of
        self.linked = self.bytes = self.copied_bytes = 0
        ours = generations.of_this_machine(repair.destination)
        self.earlier = [path for path in ours if generations.made_at(path) and not seals.seal_problem(path)]
        self.previous = self.earlier[0] if self.earlier else None
        self.previous_files = seals.read_seal(self.previous) if self.previous else {}

    def fill(self, forgotten: Forgotten, progress: Progress) -> None:
        truth = home.truth()
        blobs = set[str]()
        damage = []
        names = [name for name in sorted(expected_logs(truth)) if not forgotten.has_log(name)]
        for done, name in enumerate(names):
            progress(done, len(names))
            with LogReader(truth, name) as log:
                checked = check_log(log)
                blobs |= checked.blobs
                if log.is_short():
                    self.short.append(name)
                if not checked.is_sound:
                    damage.append(f"{name} has damaged or missing lines")
                elif log.committed and not damage:
                    self._add(f"truth/{name}", log.file, log.committed)
                    if name.startswith("journal/"):
                        self.journals[name] = len(list(log.entries()))
        # A blob is on disk before the commit that names it, so none of these is still being written.
        for digest in sorted(blobs):
            blob = truth.blob_path(digest)
            if not blob.is_file() or self._add_file(blob)["sha256"] != digest:
                damage.append(f"the blob {digest} is missing or damaged")
        if damage:
            raise ArchiveError(f"The archive is damaged: {listed(damage)}. {_repair_first(self.repair.destination)}")
        for path in [truth.manifest, config.path(), *sorted((home.folder() / "plugins").rglob("*"))]:
            if path.is_file() and path.parent.name != "__pycache__" and not path.name.startswith(".draft-"):
                self._add_file(path)

    @property
    def newly_short(self) -> list[str]:
        """Leaves out those that the previous generation holds just as they are, since that loss was accepted."""
        return [
            f"{name} is cut short or missing"
            for name in self.short
            if not self.previous or self.files.get(f"truth/{name}") != self.previous_files.get(f"truth/{name}")
        ]

    def losses(self) -> dict[Path, list[str]]:
        """Says what the draft lacks, by the latest generation that holds it."""
        found = {}
        names = list(filter(copying.is_log, self.previous_files))
        for generation in self.earlier:
            if not names:
                break
            sealed = seals.read_seal(generation)
            names = [name for name in names if name in sealed and not self._continues(name, sealed[name])]
            # What another machine forgot is gone from this generation, or blanked in it, and that is no loss.
            forgotten = Forgotten.in_any(home.truth(), Truth(generation / "truth"))
            losses = LossFinder(generation, Truth(self.folder / "truth"), forgotten)
            if lost := list(losses.among(name.removeprefix("truth/") for name in names)):
                found[generation] = lost
            # Where this generation's copy is damaged, an older one may be the last to hold something.
            names = [name for name in names if self.repair.describe(generation / name) != sealed[name]]
        return found

    def _continues(self, name: str, sealed: FileDescription) -> bool:
        if name not in self.files:
            return False
        if self.files[name] == sealed:
            return True
        with (self.folder / name).open("rb") as file:
            return copying.describe_chunks(copying.first_bytes(file, copying.sealed_size(sealed))) == sealed

    def _add_file(self, path: Path) -> FileDescription:
        with path.open("rb") as file:
            return self._add(path.relative_to(home.folder()).as_posix(), file, copying.size_of(file))

    def _add(self, name: str, file: BinaryIO, size: int) -> FileDescription:
        earlier_copy = self._identical_earlier_copy(name, file, size)
        if earlier_copy and copying.link(earlier_copy, self.folder / name):
            self.files[name] = self.previous_files[name]
            self.linked += 1
        else:
            self.files[name] = copying.copy(file, size, self.folder / name)
            self.copied_bytes += size
        self.bytes += size
        return self.files[name]

    def _identical_earlier_copy(self, name: str, file: BinaryIO, size: int) -> Path | None:
        """The previous generation's copy, if it has the same bytes now: its seal says only what it had then."""
        sealed = self.previous_files.get(name)
        if not (self.previous and sealed and sealed["size"] == size):
            return None
        if copying.describe_chunks(copying.first_bytes(file, size)) != sealed:
            return None
        return self.previous / name if self.repair.describe(self.previous / name) == sealed else None
