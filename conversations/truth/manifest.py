"""The manifest, which says what a reader of a truth folder must understand, and so how its files may be written."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conversations.keys.key_files import KEY_FILE
from conversations.lib.errors import ArchiveError
from conversations.truth import disk, frames
from conversations.truth.frames import Form

NAME = "manifest.json"
IMAGE_MARK = b'"images":[{"at":'
REPAIR = "Run `threadark verify --repair`."

# The format's versions, by what each added. An archive has the lowest that describes it.
FIRST = 1
IMAGES = 2
PACKED = 3
ENCRYPTED = 4
LATEST = ENCRYPTED


class DamagedManifestError(ArchiveError):
    """The manifest does not say which format the archive is in."""


@dataclass(frozen=True)
class Manifest:
    version: int
    fields: dict[str, Any] = field(default_factory=dict)

    @property
    def is_encrypted(self) -> bool:
        return bool(self.fields.get("encrypted", self.version == ENCRYPTED))


def truth_folder_of(path: Path) -> Path | None:
    """Finds the truth of the archive or generation that a file or folder is in."""
    for folder in (path, *path.parents):
        if os.path.isfile(f"{folder}/truth/{NAME}"):  # noqa: PTH113  Every append asks, and pathlib is slow.
            return folder / "truth"
    return None


def read(truth_folder: Path) -> Manifest | None:
    path = truth_folder / NAME
    try:
        fields = json.loads(path.read_bytes())
        return Manifest(int(fields["version"]), fields)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise DamagedManifestError(f"{path} is damaged. It holds no conversation. {REPAIR}") from error


def inferred(truth_folder: Path) -> Manifest:
    """Works out a lost manifest from the files. Any blob may be an image."""
    blobs = list(truth_folder.glob("blobs/*/*"))
    forms = set()
    for path in [*blobs, *truth_folder.rglob("*.jsonl")]:
        with suppress(OSError), path.open("rb", buffering=0) as file:
            forms.add(frames.form_of(file.fileno(), path))
    if Form.SEALED in forms or (truth_folder.parent / KEY_FILE).exists():
        return Manifest(ENCRYPTED, {"encrypted": True})
    if Form.PACKED in forms:
        return Manifest(PACKED)
    return Manifest(IMAGES if blobs else FIRST)


def lowest_version(truth_folder: Path) -> int:
    """Gives the lowest that describes the files as they are now. It may read every log."""
    version = inferred(truth_folder).version
    if version == IMAGES and not any(map(_has_images, truth_folder.rglob("*.jsonl"))):
        return FIRST
    return version


def _has_images(log: Path) -> bool:
    with log.open("rb") as file:
        return any(IMAGE_MARK in line for line in file)


def read_or_infer(truth_folder: Path) -> Manifest:
    with suppress(DamagedManifestError):
        if found := read(truth_folder):
            return found
    return inferred(truth_folder)


def write(truth_folder: Path, manifest: Manifest) -> None:
    path = truth_folder / NAME
    fields = {"format": "threadark", "version": manifest.version}
    fields |= {name: value for name, value in manifest.fields.items() if name != "version"}
    with disk.Draft(truth_folder) as draft:
        draft.write(json.dumps(fields).encode() + b"\n")
        if path.exists():
            # Its time is the archive's age, and tells the archive's backups from another's.
            made = path.stat()
            os.utime(draft.path, ns=(made.st_atime_ns, made.st_mtime_ns))
        draft.publish(path)


def update(truth_folder: Path, *, at_least: int = FIRST, **fields: Any) -> None:
    """Raises the version, which must come before the first file that an earlier reader would misread."""
    before = read(truth_folder) or inferred(truth_folder)
    after = Manifest(max(before.version, at_least), before.fields | fields)
    if after != before:
        write(truth_folder, after)
