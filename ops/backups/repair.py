"""Mends the generations that are already in a destination, where the good bytes are at hand.

Generations share files as hard links, so one bad byte on the disk is in all of them until it is written afresh.
"""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from conversations.keys import vault
from conversations.lib import home
from conversations.lib.command import counted
from conversations.lib.errors import ArchiveError
from conversations.truth import stored
from ops.backups import copying, destinations, generations, seals
from ops.backups.seals import FileDescription


class BackupRepair:
    def __init__(self, destination: Path) -> None:
        self.destination = destination
        self.warnings: list[str] = []
        self._described: dict[tuple[object, ...], FileDescription | None] = {}

    def describe(self, path: Path) -> FileDescription | None:
        """Reads each file once, however many generations share it. Gives None if it cannot be read."""
        try:
            status = path.stat()
            # Some network file systems make up their inode numbers, so one alone does not tell files apart.
            name = path.name if status.st_nlink > 1 else path
            key = (status.st_ino, status.st_size, status.st_mtime_ns, name)
            if key not in self._described:
                with stored.open_file(path) as file:
                    description = seals.describe_start(file)
                    self._described[key] = None if stored.damaged_frames(file) else description
        except OSError:
            return None
        return self._described[key]

    def run(self, *, reseal: bool) -> None:
        self._seal_again(reseal=reseal)
        ours = generations.of_this_machine(self.destination)
        if locked := [path for path in ours if not generations.can_open(path)]:
            self.warnings.append(
                f"Not checked, for want of a passphrase: {counted(len(locked), 'generation')} in {self.destination}."
            )
        sealed = [path for path in ours if path not in locked and not seals.seal_problem(path)]
        by_generation = {path: seals.read_seal(path) for path in sealed}
        for name in sorted({name for files in by_generation.values() for name in files}):
            self._repair_file(name, {path: files[name] for path, files in by_generation.items() if name in files})

    def _seal_again(self, *, reseal: bool) -> None:
        ours = generations.of_this_machine(self.destination, with_unsealed=True)
        # Another machine's generation that has no seal at all may be on its way through a sync tool.
        found = generations.in_destination(self.destination, with_unsealed=reseal)
        for generation in dict.fromkeys([*ours, *found]):
            if not seals.seal_problem(generation):
                continue
            try:
                generations.write_seal(generation, self._contents(generation, found))
                self.warnings.append(f"{generation / seals.SEAL} was damaged, and has been written afresh.")
            except (ArchiveError, OSError) as error:
                self.warnings.append(f"{generation / seals.SEAL} is damaged, and was not mended. {error}")

    def _contents(self, generation: Path, siblings: list[Path]) -> dict[str, FileDescription]:
        names = filter(seals.is_backed_up, generations.files_of(generation))
        files = {name: description for name in names if (description := self.describe(generation / name))}
        files.setdefault("truth/manifest.json", seals.describe(home.truth().manifest))
        # A shared file may have rotted, and another generation's seal says what it should be.
        for sibling in siblings:
            with suppress(seals.DamagedSealError):
                for name, description in seals.read_seal(sibling).items():
                    with suppress(OSError):
                        if (sibling / name).samefile(generation / name):
                            files[name] = description
        return files

    def _repair_file(self, name: str, sealed: dict[Path, FileDescription]) -> None:
        damaged = [path for path, description in sealed.items() if self.describe(path / name) != description]
        if not damaged:
            return
        sound = [path for path in sealed if path not in damaged]
        sources = [*sound, home.folder(), *self._elsewhere]
        mended = []
        for generation in damaged:
            if self._write_afresh(generation, name, sealed[generation], sources):
                mended.append(generation)
                sources.insert(0, generation)
        if mended:
            self.warnings.append(
                f"{name} was damaged in {counted(len(mended), 'generation')} in {self.destination}, "
                "and has been written afresh. That disk may be failing."
            )
        if left := [generation.name for generation in damaged if generation not in mended]:
            self.warnings.append(
                f"{name} is damaged in {', '.join(left)} in {self.destination}, and no good copy is at hand. "
                "The new generation does not depend on it, and a restore of an old one gives back the rest."
            )

    @cached_property
    def _elsewhere(self) -> list[Path]:
        """This machine's generations in its other destinations."""
        places = destinations.distinct([self.destination, *destinations.known().paths])[1:]
        return [path for place in places for path in generations.of_this_machine(place, with_unsealed=True)]

    def _write_afresh(self, generation: Path, name: str, sealed: FileDescription, sources: list[Path]) -> bool:
        """A log only grows, so the start of a later copy will do."""
        size = sealed["size"]
        for source in (folder / name for folder in sources):
            with suppress(OSError, ArchiveError), stored.open_file(source) as file:
                if seals.describe_start(file, size) != sealed:
                    continue
                # The archive's own files are appended to, and another destination must not rot along with this one.
                can_be_shared = copying.size_of(file) == size and source.is_relative_to(self.destination)
                form = stored.form_of(file)
                is_fit = form is stored.form_for(generation, form) and not stored.damaged_frames(file)
                is_fit = is_fit and vault.have_same_key(source, generation)
                if not (can_be_shared and is_fit and copying.link_over(source, generation / name)):
                    copying.copy(file, size, generation, name)
                return True
        return False
