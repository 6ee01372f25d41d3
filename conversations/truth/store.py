"""The truth folder: its manifest, the names of its logs, and its blobs."""

import base64
import hashlib
import json
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from conversations.lib.errors import ArchiveError
from conversations.truth import disk

FIRST_VERSION = 1
FORMAT_VERSION = 2  # which added images that are cut out of their records
CHUNK_BYTES = 1 << 20
REPAIR = "Run `threadark verify --repair`."


class DamagedManifestError(ArchiveError):
    """The manifest does not say which format the archive is in."""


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
        return self.folder / "manifest.json"

    @property
    def set_aside(self) -> Path:
        """Where bytes go that cannot stay in a log."""
        return self.folder.parent / "set-aside"

    def rescued_path(self, name: str) -> Path:
        """Where the index's events of a damaged log wait for its repair."""
        return self.set_aside / f"{Path(name).stem}.{source_of(name)}.rescued"

    def rescued_logs(self) -> list[str]:
        stems = (path.stem.partition(".") for path in self.set_aside.glob("?????????????.*.rescued"))
        return sorted(log_name(source, identifier) for identifier, _, source in stems)

    def create(self) -> None:
        if not self.manifest.exists():
            # If the manifest was lost, any blob may be an image.
            self._write_manifest(FORMAT_VERSION if any(self.folder.glob("blobs/*/*")) else FIRST_VERSION)
        self.check_version()

    def _write_manifest(self, version: int) -> None:
        manifest = {"format": "threadark", "version": version}
        disk.write_atomically(self.manifest, json.dumps(manifest).encode() + b"\n")

    def _version(self) -> int | None:
        try:
            return int(json.loads(self.manifest.read_bytes())["version"])
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise DamagedManifestError(f"{self.manifest} is damaged. It holds no conversation. {REPAIR}") from error

    def allow_images(self) -> None:
        """Raises the version, because a reader of the first would export records without their images."""
        with suppress(DamagedManifestError):  # Its repair sees the blobs.
            if self._version() == FIRST_VERSION:
                made = self.manifest.stat()
                self._write_manifest(FORMAT_VERSION)
                # Its time is the archive's age, and tells the archive's backups from another's.
                os.utime(self.manifest, ns=(made.st_atime_ns, made.st_mtime_ns))

    def check_version(self) -> None:
        version = self._version()
        if version and version > FORMAT_VERSION:
            raise ArchiveError(
                f"This archive is in truth format {version}, and this Threadark reads up to format "
                f"{FORMAT_VERSION}. Upgrade Threadark; nothing was changed."
            )

    def logs(self) -> Iterator[tuple[str, os.stat_result]]:
        """Every log of a thread or of a shared file, by its name below the truth folder."""
        start = len(str(self.folder)) + 1
        for top in ("threads", "shared"):
            for folder, _, files in os.walk(self.folder / top):
                for file in files:
                    # Leaves out the conflict copies that sync tools make.
                    if re.fullmatch(r"[a-z2-7]{13}\.jsonl", file):
                        yield f"{folder[start:]}/{file}", os.stat(f"{folder}/{file}")  # noqa: PTH116

    def blob_path(self, digest: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise ArchiveError(f"The truth log names a blob {digest!r}, which is not a SHA-256 digest.")
        return self.folder / "blobs" / digest[:2] / digest

    def store_blob(self, chunks: Iterable[bytes]) -> tuple[str, int]:
        """Returns the blob's digest and size once it is safely on disk."""
        digest = hashlib.sha256()
        size = 0
        with disk.Draft(self.folder / "blobs") as draft:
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
            with path.open("rb") as file:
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
        except (ArchiveError, OSError):
            return False
        return True

    def remove_drafts(self) -> None:
        """Drops the half-written blobs of a killed run. The caller holds the capture lock."""
        for draft in (self.folder / "blobs").glob(".draft-*"):
            draft.unlink()
