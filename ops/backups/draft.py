"""A generation that is being written: copies the archive's files, and finds what earlier generations had more of."""

from pathlib import Path
from typing import BinaryIO

from conversations.journal.tombstones import Forgotten
from conversations.keys import vault
from conversations.lib import config, home
from conversations.lib.command import Progress
from conversations.lib.errors import ArchiveError
from conversations.lib.state_files import command
from conversations.truth import manifest, stored
from conversations.truth.checking import check_log, expected_logs
from conversations.truth.frames import Form
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.backups import copying, generations, seals
from ops.backups.losses import LossFinder
from ops.backups.repair import BackupRepair
from ops.backups.seals import FileDescription
from ops.wording import listed


class DraftGeneration:
    def __init__(self, folder: Path, repair: BackupRepair) -> None:
        self.folder = folder
        self.repair = repair
        self.files: dict[str, FileDescription] = {}
        self.journals: dict[str, int] = {}
        self.short: list[str] = []  # logs that the archive once had more of
        self.linked = 0
        self.bytes = 0
        self.copied_bytes = 0
        ours = filter(generations.can_open, generations.of_this_machine(repair.destination))
        self.earlier = [path for path in ours if generations.made_at(path) and not seals.seal_problem(path)]
        self.previous = self.earlier[0] if self.earlier else None
        self.previous_files = seals.read_seal(self.previous) if self.previous else {}

    def fill(self, forgotten: Forgotten, progress: Progress) -> None:
        truth = home.truth()
        for path in sorted(truth.folder.glob("*")):
            if path.is_file() and copying.is_heading(f"truth/{path.name}"):
                self._add_file(path)
        blobs: set[str] = set()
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
            raise ArchiveError(f"The archive is damaged: {listed(damage)}. {repair_advice(self.repair.destination)}")
        if manifest.read_or_infer(truth.folder).version > manifest.read_or_infer(self.folder / "truth").version:
            self._add_file(truth.manifest)  # An ingest has stored the archive's first image meanwhile.
        for path in [config.path(), *sorted((home.folder() / "plugins").rglob("*"))]:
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
        with stored.open_file(self.folder / name) as file:
            return seals.describe_start(file, sealed["size"]) == sealed

    def _add_file(self, path: Path) -> FileDescription:
        with stored.open_file(path) as file:
            return self._add(path.relative_to(home.folder()).as_posix(), file, copying.size_of(file))

    def _add(self, name: str, file: BinaryIO, size: int) -> FileDescription:
        earlier_copy = self._identical_earlier_copy(name, file, size)
        if earlier_copy and copying.link(earlier_copy, self.folder / name):
            self.files[name] = self.previous_files[name]
            self.linked += 1
        else:
            self.files[name] = copying.copy(file, size, self.folder, name)
            self.copied_bytes += (self.folder / name).stat().st_size
        self.bytes += size
        return self.files[name]

    def _identical_earlier_copy(self, name: str, file: BinaryIO, size: int) -> Path | None:
        """The previous generation's copy, if it has the same bytes now: its seal says only what it had then."""
        sealed = self.previous_files.get(name)
        if not (self.previous and sealed and sealed["size"] == size):
            return None
        if seals.describe_start(file, size) != sealed:
            return None
        copy = self.previous / name
        return copy if self.repair.describe(copy) == sealed and self._may_hold(copy, file) else None

    def _may_hold(self, copy: Path, original: BinaryIO) -> bool:
        """A plain copy will do for a log that has been packed since, but not for one that has been encrypted."""
        form = stored.form_of(copy)
        if form is Form.SEALED and not vault.have_same_key(copy, self.folder):
            return False
        return form is stored.form_of(original) or form is stored.form_for(self.folder, form)


def repair_advice(destination: Path) -> str:
    return f"No backup was made or removed. Run `threadark verify --repair`, then `{command('backup', destination)}`."
