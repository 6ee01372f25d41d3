"""Finds the archives that a path stands for, and checks that they can be merged."""

from pathlib import Path

from conversations.lib import home
from conversations.lib.errors import ArchiveError, UsageError
from conversations.truth import stored
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.backups import generations, seals
from ops.sync import folders


def truths_at(path: Path) -> list[Truth]:
    """Finds the truth of an archive, of one generation, or of each machine's latest generation in a destination."""
    if path.resolve() == home.folder().resolve():
        raise UsageError(f"{path} is this archive. Name another archive, or a backup.")
    latest = {generation.parent: generation for generation in reversed(generations.in_destination(path))}
    homes = [path] if (path / "truth").is_dir() else sorted(latest.values())
    if not homes:
        folders.refuse_as_backup(path)
        raise ArchiveError(f"{path} is neither an archive nor a backup. Name an archive's home or a backup's folder.")
    truths = [Truth(folder / "truth") for folder in homes]
    for truth in truths:
        try:
            truth.check_version()
        except ArchiveError as error:
            raise ArchiveError(f"Cannot merge {truth.folder.parent}. {error}") from error
    return truths


def incomplete_files(truth: Truth) -> list[Path]:
    """Finds what a generation lists but does not hold in full, as when a synced folder has not caught up yet."""
    generation = truth.folder.parent
    if not (generation / seals.SEAL).exists():
        return []
    try:
        sizes = {generation / name: file["size"] for name, file in seals.read_seal(generation).items()}
    except seals.DamagedSealError:
        return [generation / seals.SEAL]
    return [path for path, size in sizes.items() if not path.is_file() or stored.size(path) != size]


def require_sound(log: LogReader) -> None:
    if not check_log(log).is_sound:
        raise ArchiveError(f"{log.path} is damaged. Run `threadark verify --repair` on the archive that it is from.")
