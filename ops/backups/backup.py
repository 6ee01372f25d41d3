"""Writes one generation. It takes no capture lock: what precedes a log's last commit does not change."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rich.filesize import decimal

from conversations.journal.tombstones import Forgotten
from conversations.lib import home
from conversations.lib.command import Progress, counted
from conversations.lib.errors import ArchiveError, WriteError
from conversations.truth import disk
from ops.backups import destinations, generations, seals
from ops.backups.draft import DraftGeneration, repair_advice
from ops.backups.repair import BackupRepair
from ops.backups.retention import Retention
from ops.health import checks
from ops.wording import listed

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
        text = (
            f"Backed up {counted(self.files, 'file')} to {self.path}: {decimal(self.copied_bytes)} copied, "
            f"{counted(self.linked, 'file')} linked, {counted(len(self.thinned), 'old generation')} removed."
        )
        if self.pinned:
            text += f" Pinned {self.pinned}, which holds what was lost."
        return text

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
    draft = DraftGeneration(folder / f".{generation.name}", repair)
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
    return f"{repair_advice(destination)} To go on without what was lost, back up to {destination} with --accept-loss."


def _new_generation_path(folder: Path) -> Path:
    time = datetime.now(UTC)
    # A clock that stands still, or was set back, may give a name twice.
    while (path := folder / time.strftime(generations.NAME_FORMAT)).exists():
        time += timedelta(microseconds=1)
    return path
