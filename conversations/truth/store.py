"""The truth folder: its manifest, the names of its logs, and its blobs."""

import base64
import hashlib
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from conversations.lib.errors import ArchiveError
from conversations.truth import manifest, stored
from conversations.truth.sealing import LockedError

CHUNK_BYTES = stored.CHUNK_BYTES
REPAIR = manifest.REPAIR


def thread_id(source: str, session_id: str, scope: str | None = None) -> str:
    """65 bits of a hash, so that a thread has the same id on every machine."""
    digest = hashlib.sha256("\0".join([source, session_id, scope or ""]).encode()).digest()
    return base64.b32encode(digest)[:13].decode().lower()


def log_name(source: str, identifier: str, *, shared: bool = False) -> str:
    if shared:
        return f"shared/{source}/{identifier}.jsonl"
    return f"threads/{source}/{identifier[:2]}/{identifier}.jsonl"


def source_of(name: str) -> str:
    return name.split("/")[1]


@dataclass(frozen=True)
class Truth:
    folder: Path

    @property
    def manifest(self) -> Path:
        return self.folder / manifest.NAME

    @property
    def set_aside(self) -> Path:
        """Where bytes go that cannot stay in a log."""
        return self.folder.parent / stored.SET_ASIDE

    def rescued_path(self, name: str) -> Path:
        """Where the index's events of a damaged log wait for its repair."""
        return self.set_aside / f"{Path(name).stem}.{source_of(name)}.rescued"

    def rescued_logs(self) -> list[str]:
        stems = (path.stem.partition(".") for path in self.set_aside.glob("?????????????.*.rescued"))
        return sorted(log_name(source, identifier) for identifier, _, source in stems)

    def create(self) -> None:
        if not self.manifest.exists():
            manifest.write(self.folder, manifest.inferred(self.folder))
        self.check_version()

    def allow_images(self) -> None:
        """Raises the version, because a reader of the first would export records without their images."""
        with suppress(manifest.DamagedManifestError):  # Its repair sees the blobs.
            manifest.update(self.folder, at_least=manifest.IMAGES)

    def check_version(self) -> None:
        found = manifest.read(self.folder)
        if found and found.version > manifest.LATEST:
            raise ArchiveError(
                f"This archive is in truth format {found.version}, and this Threadark reads up to format "
                f"{manifest.LATEST}. Upgrade Threadark; nothing was changed."
            )

    def logs(self) -> Iterator[tuple[str, os.stat_result]]:
        """Every log of a thread or of a shared file, by its name below the truth folder.

        The size in its status is what it takes on disk. `stored.size` gives the size of its lines.
        """
        start = len(str(self.folder)) + 1
        for top in ("threads", "shared"):
            for folder, _, files in os.walk(self.folder / top):
                for file in files:
                    # Leaves out the conflict copies that sync tools make.
                    if re.fullmatch(r"[a-z2-7]{13}\.jsonl", file):
                        yield f"{folder[start:]}/{file}", os.stat(f"{folder}/{file}")  # noqa: PTH116

    def open_log(self, name: str) -> BinaryIO:
        return stored.open_file(self.folder / name)

    def stored_files(self) -> list[Path]:
        """Every log, journal file, blob and file that was set aside, with any copies that sync tools made of them."""
        found = [*self.folder.glob("*/**/*"), *self.set_aside.rglob("*")]
        return sorted(path for path in found if path.is_file() and not path.name.startswith("."))

    def blob_path(self, digest: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise ArchiveError(f"The truth log names a blob {digest!r}, which is not a SHA-256 digest.")
        return self.folder / "blobs" / digest[:2] / digest

    def store_blob(self, chunks: Iterable[bytes]) -> tuple[str, int]:
        """Returns the blob's digest and size once it is safely on disk."""
        digest = hashlib.sha256()
        size = 0
        with stored.Draft(self.folder / "blobs") as draft:
            for chunk in chunks:
                digest.update(chunk)
                size += len(chunk)
                draft.write(chunk)
            target = self.blob_path(digest.hexdigest())
            if not target.exists():
                draft.publish(target)
        return digest.hexdigest(), size

    def store_image(self, text: bytes) -> str:
        """Returns the digest of the image's blob, which is written only if the archive lacks it."""
        self.allow_images()
        digest = hashlib.sha256(text).hexdigest()
        if not self.blob_path(digest).exists():
            self.store_blob([text])
        return digest

    def read_blob(self, digest: str) -> Iterator[bytes]:
        path = self.blob_path(digest)
        found = hashlib.sha256()
        try:
            with stored.open_file(path) as file:
                while chunk := file.read(CHUNK_BYTES):
                    found.update(chunk)
                    yield chunk
        except FileNotFoundError:
            pass
        if found.hexdigest() != digest:
            raise ArchiveError(f"The blob {path} is missing or damaged. {REPAIR}")

    def holds_blob(self, digest: str) -> bool:
        try:
            deque(self.read_blob(digest), maxlen=0)
        except LockedError:
            raise
        except (ArchiveError, OSError):
            return False
        return True

    def remove_drafts(self) -> None:
        """Drops the half-written blobs of a killed run. The caller holds the capture lock."""
        for draft in (self.folder / "blobs").glob(".draft-*"):
            draft.unlink()

    def remove_all_drafts(self) -> None:
        """Also drops the copies that a killed rewrite left beside logs. It looks in every folder, so it is slower."""
        for top in ("threads", "shared", "blobs"):
            for draft in (self.folder / top).rglob(".draft-*"):
                draft.unlink()
