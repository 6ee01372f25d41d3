"""Writes one generation. It takes no capture lock: what precedes a log's last commit does not change."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from rich.filesize import decimal

from conversations import config, home, journal
from conversations.command import Progress, counted
from conversations.errors import ArchiveError
from conversations.forgotten import Forgotten
from conversations.truth import disk
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.backups import copying, destinations, generations
from ops.backups.copying import Description
from ops.backups.losses import listed, losses
from ops.backups.retention import Retention


@dataclass(frozen=True)
class Backup:
    generation: str
    path: str
    files: int
    linked: int
    bytes: int
    copied_bytes: int
    thinned: list[str]
    lost: list[str]
    pinned: str | None

    def __str__(self) -> str:
        return (
            f"Backed up {counted(self.files, 'file')} to {self.path}: {decimal(self.copied_bytes)} copied, "
            f"{counted(self.linked, 'file')} linked, {counted(len(self.thinned), 'old generation')} removed."
        ) + (f" Pinned {self.pinned}, which holds what was lost." if self.pinned else "")


def back_up(
    destination: Path,
    *,
    progress: Progress = lambda done, total: None,
    accept_loss: bool = False,
    on_wait: Callable[[], None] = lambda: None,
) -> Backup:
    destination = destinations.absolute(destination)
    if not (home.truth().folder.is_dir() or home.state().is_dir()):
        raise ArchiveError(f"There is no archive in {home.folder()} to back up. Run `threadark ingest` first.")
    retention = Retention.configured()
    try:
        home.create()
        with home.exclusive("backup.lock", on_wait):
            destinations.prepare(destination)
            destinations.remember(destination)
            return _write_generation(destination, retention, progress, accept_loss=accept_loss)
    except OSError as error:
        raise ArchiveError(
            f"Cannot use {error.filename or destination}: {error.strerror}. Mend that, then run the backup again."
        ) from error


def _write_generation(destination: Path, retention: Retention, progress: Progress, *, accept_loss: bool) -> Backup:
    folder = destination / journal.writer_id()
    for unfinished in folder.glob(".[0-9]*Z"):
        generations.discard(unfinished)
    earlier = generations.of_this_machine(destination)
    generation = folder / _next_name(earlier)
    draft = _DraftGeneration(folder / f".{generation.name}", earlier)
    forgotten, pinned = Forgotten.in_any(home.truth()), None
    try:
        draft.fill(forgotten, progress)
        if (lost := draft.losses(forgotten)) and draft.previous:
            if not accept_loss:
                raise ArchiveError(
                    f"The archive has lost what the backup {draft.previous} holds: {listed(lost)}. No backup was made "
                    "or removed. Run `threadark verify --repair`, or back up with --accept-loss to go on without it."
                )
            disk.write_atomically(generations.pin_of(draft.previous), "".join(f"{loss}\n" for loss in lost).encode())
            pinned = generations.full_name(draft.previous)
        generations.write_seal(draft.folder, draft.files, number=generations.next_number(destination))
        generations.rename(draft.folder, generation)
    finally:
        with suppress(ArchiveError):  # The first failure is the one to report, and the next run tidies up.
            generations.discard(draft.folder)
    return Backup(
        generation=generations.full_name(generation),
        path=str(generation),
        files=len(draft.files),
        linked=draft.linked,
        bytes=draft.bytes,
        copied_bytes=draft.copied_bytes,
        thinned=retention.thin(destination),
        lost=lost,
        pinned=pinned,
    )


def _next_name(earlier: list[Path]) -> str:
    """Later than every other, even if the clock has been set back."""
    times = (time + timedelta(microseconds=1) for time in map(generations.made_at, earlier) if time)
    return max([datetime.now(UTC), *times]).strftime(generations.NAME_FORMAT)


class _DraftGeneration:
    def __init__(self, folder: Path, earlier: list[Path]) -> None:
        self.folder = folder
        self.files: dict[str, Description] = {}
        self.linked = self.bytes = self.copied_bytes = 0
        self.previous: Path | None = None
        self.previous_files: dict[str, Description] = {}
        for generation in filter(generations.made_at, earlier):
            with suppress(ArchiveError):
                self.previous_files, self.previous = generations.checked_seal(generation), generation
                break

    def fill(self, forgotten: Forgotten, progress: Progress) -> None:
        truth, blobs, damage = home.truth(), set[str](), []
        names = [name for name in copying.log_names(truth) if not forgotten.has_log(name)]
        for done, name in enumerate(names):
            progress(done, len(names))
            with LogReader(truth, name) as log:
                checked = check_log(log)
                blobs |= checked.blobs
                if not checked.is_sound:
                    damage.append(f"{name} has damaged or missing lines")
                elif log.committed and not damage:
                    self._add(f"truth/{name}", log.file, log.committed)
        # A blob is on disk before the commit that names it, so none of these is still being written.
        for digest in sorted(blobs):
            blob = truth.blob_path(digest)
            if not blob.is_file() or self._add_file(blob)["sha256"] != digest:
                damage.append(f"the blob {digest} is missing or damaged")
        if damage:
            raise ArchiveError(
                f"The archive is damaged: {listed(damage)}. No backup was made or removed. "
                "Run `threadark verify --repair`, then back up again."
            )
        for path in [truth.manifest, config.path(), *sorted((home.folder() / "plugins").rglob("*"))]:
            if path.is_file() and path.parent.name != "__pycache__" and not path.name.startswith(".draft-"):
                self._add_file(path)

    def losses(self, forgotten: Forgotten) -> list[str]:
        if self.previous is None:
            return []
        changed = (
            name.removeprefix("truth/")
            for name, description in self.previous_files.items()
            if name.startswith("truth/") and name.endswith(".jsonl") and self.files.get(name) != description
        )
        return list(losses(Truth(self.previous / "truth"), Truth(self.folder / "truth"), changed, forgotten))

    def _add_file(self, path: Path) -> Description:
        with path.open("rb") as file:
            return self._add(path.relative_to(home.folder()).as_posix(), file, copying.size_of(file))

    def _add(self, name: str, file: BinaryIO, size: int) -> Description:
        twin = self._sound_twin(name, file, size)
        if twin and copying.link(twin, self.folder / name):
            self.files[name] = self.previous_files[name]
            self.linked += 1
        else:
            self.files[name] = copying.copy(file, size, self.folder / name)
            self.copied_bytes += size
        self.bytes += size
        return self.files[name]

    def _sound_twin(self, name: str, file: BinaryIO, size: int) -> Path | None:
        """The previous generation's copy, if it has the same bytes now: its seal says only what it had then."""
        sealed = self.previous_files.get(name)
        if not (self.previous and sealed and sealed["size"] == size):
            return None
        if copying.described(copying.first_bytes(file, size)) != sealed:
            return None
        try:
            return self.previous / name if generations.describe(self.previous / name) == sealed else None
        except OSError:
            return None
