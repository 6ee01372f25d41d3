"""Puts a generation in an archive's place, whole or not at all."""

import fcntl
import glob
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from conversations.keys import vault
from conversations.lib.command import Progress, counted
from conversations.lib.errors import ArchiveError, UsageError
from conversations.lib.state_files import DamagedFileError, command
from conversations.truth import disk
from ops.backups import destination_list, destinations, generations, seals
from ops.backups.staging import stage
from ops.serving.address import LOCK as SERVER_LOCK
from ops.sync import remembered

WRITERS_LOCKS = ("capture.lock", "journal.lock", "backup.lock", SERVER_LOCK)


@dataclass(frozen=True)
class RestoreReport:
    generation: str
    home: str
    threads: int
    events: int
    set_aside: str | None
    warnings: list[str]
    mended: list[str]  # what was damaged, and came back whole all the same
    lost: list[str]

    def __str__(self) -> str:
        text = (
            f"Restored {counted(self.threads, 'thread')} with {counted(self.events, 'event')} "
            f"from {self.generation} to {self.home}."
        )
        if self.set_aside:
            text += f" The archive that was there is now {self.set_aside}."
        return text


def restore(
    destination: Path,
    target: Path,
    *,
    name: str | None = None,
    replace: bool = False,
    progress: Progress = lambda done, total: None,
) -> RestoreReport:
    destination = destinations.absolute(destination).resolve()
    target = target.expanduser().resolve()
    if target.is_relative_to(destination) or destination.is_relative_to(target):
        raise UsageError(f"One of {target} and {destination} is inside the other. Restore to another folder.")
    generation = generations.choose(destination, name)
    for archive in (generation, target):  # Before anything is written.
        vault.key_of(archive)
    folder = target.with_name(f".{target.name}.restoring")
    with disk.writing(target.parent):
        disk.make_folder(target.parent)
    with ExitStack() as locks:
        locks.enter_context(_locked(target.parent, os.O_RDONLY, f"Another restore is writing in {target.parent}."))
        is_occupied = _is_occupied(target, replace=replace)
        if is_occupied:
            _keep_writers_out(target, locks)
        generations.discard(folder)
        # After a kill between the two renames, only the archive that was set aside knows all that was forgotten.
        replaced = [target, *target.parent.glob(f"{glob.escape(target.name)}.replaced-*")]
        inherited = _inherited(generation, replaced)
        elsewhere = [*inherited.paths, *destinations.known().paths, *seals.destinations_known_to(generation)]
        try:
            staged = stage(generation, folder, progress, other_homes=replaced, other_destinations=elsewhere)
            destination_list.write_list(destinations.distinct([*inherited.paths, destination]), folder)
            aside = _publish(folder, target, is_occupied=is_occupied)
        finally:
            with suppress(ArchiveError):  # The first failure is the one to report, and the next run tidies up.
                generations.discard(folder)
    warnings = list(staged.warnings)
    if seals.seal_problem(generation):
        warnings.append(
            f"{generation / seals.SEAL} is damaged or missing, so the lines were checked by their own checksums."
        )
    if aside and vault.is_encrypted(Path(aside)) and not vault.is_encrypted(target):
        warnings.append("That backup was not encrypted, so the restored archive is plain. Run `threadark encrypt`.")
    if aside:
        warnings += _remotes_left_behind(Path(aside))
    if inherited.problem:
        warnings.append(
            "The list of destinations in the earlier archive's state/destinations.json was damaged. "
            "Back up again to any destination that `threadark status` does not show."
        )
    return RestoreReport(
        generation=generations.full_name(generation),
        home=str(target),
        threads=staged.threads,
        events=staged.events,
        set_aside=aside,
        warnings=warnings,
        mended=staged.mended,
        lost=staged.lost,
    )


def _remotes_left_behind(replaced: Path) -> list[str]:
    """They are not taken over unasked, since a sync would bring back whatever the restore was meant to undo."""
    try:
        addresses = [remote.address for remote in remembered.remotes(replaced)]
    except DamagedFileError:
        return ["The restored archive syncs with no remote. To go on, run `threadark sync REMOTE`."]
    return [
        f"The restored archive does not sync with {address} yet. To go on, run `{command('sync', address)}`."
        for address in addresses
    ]


def _inherited(generation: Path, replaced: list[Path]) -> destinations.KnownDestinations:
    """Gives the destinations that the new archive takes over, so that `forget` and `nightly` still reach them."""
    target, *set_aside = replaced
    in_seal = list(filter(destinations.is_present, seals.destinations_known_to(generation)))
    for archive in [target, *sorted(set_aside, reverse=True)]:
        if destination_list.list_path(archive).exists():
            known = destinations.known(archive)
            return destinations.KnownDestinations([*known.paths, *in_seal], known.problem) if known.problem else known
    return destinations.KnownDestinations(in_seal)


def _is_occupied(target: Path, *, replace: bool) -> bool:
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return False
    if not any((target / sign).exists() for sign in ("truth", "index.db", "state/capture.lock", "state/writer-id")):
        raise ArchiveError(f"{target} holds something other than an archive. Restore to a new or empty folder.")
    if not replace:
        raise ArchiveError(f"There is an archive in {target}. Give --replace to set it aside, or choose a new folder.")
    return True


def _keep_writers_out(target: Path, locks: ExitStack) -> None:
    state = target / "state"
    with disk.writing(state):
        disk.make_folder(state)
    complaint = f"The archive in {target} is in use. Stop its server and any other Threadark command."
    for lock in sorted({*state.glob("*.lock"), *(state / name for name in WRITERS_LOCKS)}):
        locks.enter_context(_locked(lock, os.O_WRONLY | os.O_CREAT, complaint))


@contextmanager
def _locked(path: Path, flags: int, complaint: str) -> Iterator[None]:
    with disk.writing(path):
        descriptor = os.open(path, flags, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ArchiveError(f"{complaint} Nothing was changed; try again when it has stopped.") from None
        yield
    finally:
        os.close(descriptor)


def _publish(folder: Path, target: Path, *, is_occupied: bool) -> str | None:
    """Moves the restored archive into place, and returns where the old one went."""
    if not is_occupied:
        generations.rename(folder, target)
        return None
    aside = target.with_name(f"{target.name}.replaced-{datetime.now(UTC).strftime(generations.NAME_FORMAT)}")
    try:
        generations.rename(target, aside)
        generations.rename(folder, target)
    finally:
        if not target.exists():
            generations.rename(aside, target)
    return str(aside)
