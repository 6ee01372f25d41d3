"""Copies a generation's files out, and takes what is damaged in it from other generations."""

import json
import tomllib
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from conversations.keys import key_copies, key_files
from conversations.keys.key_files import KEY_FILE
from conversations.lib.command import Progress
from conversations.truth import disk, manifest, stored
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.spool import Spool
from conversations.truth.store import Truth
from ops.backups import copying, generations, seals
from ops.backups.log_rebuild import LogRebuilder
from ops.backups.seals import FileDescription

MANIFEST = "truth/manifest.json"


@dataclass(frozen=True)
class DamagedFile:
    name: str
    outcome: str
    is_loss: bool

    def __str__(self) -> str:
        return f"{self.name} has changed or gone since it was written, and {self.outcome}"


class GenerationRecovery:
    """Copies one generation into `folder`. `others` are the generations to draw on, the most promising first."""

    def __init__(self, generation: Path, others: list[Path], folder: Path) -> None:
        self.generation = generation
        self.others = others
        self.folder = folder
        self.truth = Truth(folder / "truth")
        self.sealed = _seal_or_nothing(generation)
        self.sizes = self._expected_sizes()
        self.damage: list[DamagedFile] = []
        self.blobs: dict[str, bool] = {}  # whether each one that was looked for was found

    def run(self, progress: Progress) -> int:
        """Copies every file, and returns how many the generation should have."""
        self._recover_manifest()
        self.truth.check_version()
        self._recover_key()
        for name in sorted(set(filter(copying.is_heading, self.sizes)) - {MANIFEST, KEY_FILE}):
            self._recover_setting(name)
        damaged_logs = []
        for done, name in enumerate(sorted(self.sizes)):
            progress(done, len(self.sizes))
            if not name.startswith("truth/"):
                self._recover_setting(name)
            elif copying.is_log(name) and not self._copy_sound_log(name):
                damaged_logs.append(name)
        # These come last, since a lost part is modelled on those of the sound logs.
        for name in damaged_logs:
            self._rebuild_log(name)
        return len(self.sizes)

    def _expected_sizes(self) -> dict[str, int]:
        present = {}
        for name in filter(seals.is_backed_up, generations.files_of(self.generation)):
            with suppress(OSError):
                present[name] = stored.size(self.generation / name)
        if self.sealed:
            # A `forget` that was interrupted leaves files of the truth out of the seal.
            unsealed = {name: size for name, size in present.items() if name.startswith("truth/")}
            return unsealed | _sizes(self.sealed)
        # Logs only grow, so without a seal, the one before says what there should at least be.
        for name, size in _sizes(self._seal_before()).items():
            if copying.is_log(name):
                present[name] = max(size, present.get(name, 0))
        return present

    def _seal_before(self) -> dict[str, FileDescription]:
        found = generations.in_destination(self.generation.parent.parent, with_unsealed=True)
        older = [path for path in found[found.index(self.generation) + 1 :] if path.parent == self.generation.parent]
        if not older or generations.pin_of(older[0]).exists():  # What a pinned one holds is known to be lost.
            return {}
        return _seal_or_nothing(older[0])

    def _copy(self, source: Path, name: str) -> FileDescription | None:
        try:
            with stored.open_file(source / name) as file:
                return copying.copy(file, copying.size_of(file), self.folder, name)
        except OSError:
            return None

    def _copy_as_sealed(self, name: str) -> bool:
        """Takes the file from the first generation that has the very bytes that were sealed."""
        for source in [self.generation, *self.others]:
            if self._copy(source, name) == self.sealed[name]:
                if source != self.generation:
                    self._note(name, f"was taken from {source}")
                return True
        (self.folder / name).unlink(missing_ok=True)
        return False

    def _recover_manifest(self) -> None:
        if self.sealed and self._copy_as_sealed(MANIFEST):
            return
        if not self.sealed and self._copy(self.generation, MANIFEST) and _is_well_formed(self.folder / MANIFEST):
            return
        manifest.write(self.truth.folder, manifest.inferred(self.generation / "truth"))
        if any(name.startswith("truth/blobs/") for name in self.sizes):
            self.truth.allow_images()
        self._note(MANIFEST, "was written afresh")

    def _recover_key(self) -> None:
        """The generation has it twice, and one copy has just unlocked it."""
        key_copies.mend(self.folder, self.generation)
        if KEY_FILE in self.sealed and key_files.spare_key(self.folder) != key_files.spare_key(self.generation):
            self._note(KEY_FILE, "was written afresh")

    def _recover_setting(self, name: str) -> None:
        """A damaged configuration or plugin is never put to use."""
        if name in self.sealed:
            if self._copy_as_sealed(name):
                return
        elif self._copy(self.generation, name) and _is_well_formed(self.folder / name):
            return
        kept = ""
        with suppress(OSError):
            stored.write_atomically(self.truth.set_aside / f"{name}.damaged", stored.read_bytes(self.generation / name))
            kept = f"; what is left of it is in set-aside/{name}.damaged"
        for other in filter(self._is_of_same_machine, self.others):
            sealed = _seal_or_nothing(other).get(name)
            if sealed and self._copy(other, name) == sealed:
                self._note(name, f"is lost, so the version in {other} stands in for it{kept}", is_loss=True)
                return
        (self.folder / name).unlink(missing_ok=True)
        self._note(name, f"is lost{kept}", is_loss=True)

    def _is_of_same_machine(self, other: Path) -> bool:
        return other.parent.name == self.generation.parent.name

    def _copy_sound_log(self, name: str) -> bool:
        copied = self._copy(self.generation, name)
        if copied and copied == self.sealed.get(name, copied):
            with LogReader(self.truth, name.removeprefix("truth/")) as log:
                checked = check_log(log)
            is_whole = log.committed and log.committed == self.sizes[name]
            if is_whole and checked.is_sound and all(map(self._has_blob, checked.blobs)):
                return True
        (self.folder / name).unlink(missing_ok=True)
        return False

    def _rebuild_log(self, name: str) -> None:
        with disk.writing(self.folder), closing(Spool(self.folder)) as spool:
            log = LogRebuilder(name.removeprefix("truth/"), self.sizes[name], spool, self._has_blob)
            log.take_from(self.generation / name)
            used = []
            for other in self.others:
                if not log.is_whole and log.take_from(other / name):
                    used.append(other)
            lost = log.publish(self.truth, self.generation / name)
        if lost:
            self._note(name, f"no backup has {' or '.join(lost)}", is_loss=True)
        elif self._is_another_machines_version(name, used):
            self._note(name, f"another machine's copy in {used[-1]} stands in for it, but differs", is_loss=True)
        else:
            self._note(name, f"was mended from {', '.join(map(str, used)) or 'its own checksums'}")

    def _is_another_machines_version(self, name: str, used: list[Path]) -> bool:
        if all(map(self._is_of_same_machine, used)):
            return False
        return seals.describe(self.folder / name) != self.sealed.get(name)

    def _has_blob(self, digest: str) -> bool:
        if digest not in self.blobs:
            self.blobs[digest] = self._fetch_blob(digest)
        return self.blobs[digest]

    def _fetch_blob(self, digest: str) -> bool:
        name = self.truth.blob_path(digest).relative_to(self.folder).as_posix()
        for source in [self.generation, *self.others]:
            copied = self._copy(source, name)
            if copied and copied["sha256"] == digest:
                if source != self.generation:
                    self._note(name, f"was taken from {source}")
                return True
        (self.folder / name).unlink(missing_ok=True)
        self.damage.append(DamagedFile(name, "no backup has it", is_loss=True))
        return False

    def _note(self, name: str, outcome: str, *, is_loss: bool = False) -> None:
        self.damage.append(DamagedFile(name, outcome, is_loss))


def _seal_or_nothing(generation: Path) -> dict[str, FileDescription]:
    try:
        return seals.checked_seal(generation)
    except seals.DamagedSealError:
        return {}


def _sizes(sealed: dict[str, FileDescription]) -> dict[str, int]:
    return {name: description["size"] for name, description in sealed.items()}


def _is_well_formed(path: Path) -> bool:
    """This is all that can be checked of a file that has neither a seal nor checksums of its own."""
    try:
        if path.name == "manifest.json":
            return type(json.loads(path.read_bytes())["version"]) is int
        if path.name == "config.toml":
            tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, KeyError, TypeError):
        return False
    return True
