"""Takes what was forgotten out of this machine's backups, and names every other one that holds some of it.

Another machine's generations are never changed. They may be its only copies, and it sweeps them itself.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from conversations import journal
from conversations.journal.tombstones import LOCAL_TOMBSTONE, Forgotten, decisions
from conversations.lib import home
from conversations.lib.errors import ArchiveError
from conversations.truth import stored
from conversations.truth.checking import fault_of
from conversations.truth.frames import Form
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.backups import destinations, generations, seals
from ops.forgetting import restores, writer_ids
from ops.forgetting.erasure import erase_forgotten, holds_forgotten


@dataclass
class BackupSweep:
    generations: int = 0
    unreached: list[str] = field(default_factory=list)
    is_complete: bool = True  # as far as another sweep could make it

    def fail(self, place: str) -> None:
        self.unreached.append(place)
        self.is_complete = False


def copies_in(destination: Path) -> list[Path]:
    """Every machine's generations, including those that have no seal or were never finished."""
    drafts = []
    with suppress(OSError):
        drafts = [truth.parent for truth in sorted(destination.glob("*/.*/truth/"))]
    return [*generations.in_destination(destination, with_unsealed=True), *drafts]


def sweep(forgotten: Forgotten) -> BackupSweep:
    swept = BackupSweep()
    known = destinations.known()
    if known.problem:
        swept.fail(known.problem)
    for destination in known.paths:
        if not destinations.is_present(destination):
            swept.fail(f"{destination} (a backup that is not reachable)")
            continue
        try:
            _sweep_destination(destination, forgotten, swept)
        except (ArchiveError, OSError) as error:
            swept.fail(f"{destination} (a backup that could not be swept: {error})")
    return swept


def _sweep_destination(destination: Path, forgotten: Forgotten, swept: BackupSweep) -> None:
    writer = journal.writer_id()
    for unfinished in destination.glob(f"{writer}/.[0-9]*Z/"):
        generations.discard(unfinished)
    # The machine whose backup this archive was restored from may still be in use, and `--here` must not reach it.
    applying = dict.fromkeys(writer_ids.earlier_writers(destination), _forgotten_everywhere())
    applying |= dict.fromkeys([writer, *writer_ids.replaced_writers()], forgotten)
    needs_notice = False
    has_own = False
    for generation in copies_in(destination):
        owner = generation.parent.name
        if owner not in applying and not generations.can_open(generation):
            swept.unreached.append(f"{generation} (another machine's encrypted backup, which could not be looked into)")
            continue
        try:
            if owner in applying:
                has_journal = _sweep_generation(generation, applying[owner], is_own=owner == writer)
                needs_notice |= not has_journal
                has_own |= has_journal
                swept.generations += 1
            if applying.get(owner) is not forgotten and holds_forgotten(Truth(generation / "truth"), forgotten):
                swept.unreached.append(f"{generation} (another machine's backup, which only that machine cleans)")
        except (ArchiveError, OSError) as error:
            swept.fail(f"{generation} (a backup that could not be swept: {error})")
    if needs_notice and not has_own:
        restores.leave_notice(destination)


def _forgotten_everywhere() -> Forgotten:
    entries = decisions(home.truth())
    return Forgotten.by([entry for entry in entries if entry.kind != LOCAL_TOMBSTONE or "ends" in entry.body])


def _sweep_generation(generation: Path, forgotten: Forgotten, *, is_own: bool) -> bool:
    """Returns whether the generation has been given this archive's journal.

    A file leaves the seal before it changes, and returns afterwards, so the generation restores at every moment.
    """
    has_seal = seals.seal_problem(generation) is None
    sealed = seals.read_seal(generation) if has_seal else {}

    def unseal(name: str) -> None:
        if sealed.pop(name, None):
            generations.write_seal(generation, sealed)

    has_journal = is_own and _copy_journal(generation, unseal)
    erase_forgotten(Truth(generation / "truth"), forgotten, lambda name: unseal(f"truth/{name}"))
    for path in [*generation.glob("plugins/fixes/*/samples.json"), *generation.glob("plugins/fixes/*/healthy.json")]:
        unseal(path.relative_to(generation).as_posix())
        path.unlink()
    unsealed = [name for name in generations.files_of(generation) if seals.is_backed_up(name)]
    described = {name: seals.describe(generation / name) for name in unsealed if has_seal and name not in sealed}
    if described:
        generations.write_seal(generation, sealed | described)
    return has_journal


def _copy_journal(generation: Path, unseal: Callable[[str], None]) -> bool:
    """With the journal, a generation keeps the promise even if it is restored where no archive is left."""
    truth = home.truth()
    copy = Truth(generation / "truth")
    if stored.form_for(truth.folder) is Form.SEALED and stored.form_for(generation) is not Form.SEALED:
        return False  # What has been written since the archive was encrypted must not reach a plain backup.
    is_copied = True
    for name in journal.files(truth):
        with LogReader(truth, name) as log, LogReader(copy, name) as backed_up:
            lost = {line["id"] for line in backed_up.entries()} - {line["id"] for line in log.entries()}
            log.file.seek(0)
            content = log.file.read(log.committed)
        if lost or fault_of(truth, name):
            is_copied = False  # The backup's is the better copy.
        elif content and (not backed_up.path.exists() or stored.read_bytes(backed_up.path) != content):
            unseal(f"truth/{name}")
            stored.write_atomically(backed_up.path, content)
    return is_copied
