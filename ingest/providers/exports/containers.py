"""The files of an export, whether in a ZIP or on disk. Nothing is ever unpacked under a member's name."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO, cast

from conversations.provider import SourceError

MAX_MEMBERS = 200_000
MAX_EXPANDED_BYTES = 64 << 30
MAX_NESTING = 2
MAX_NAME_BYTES = 200
ENCRYPTED = 0x1
# What the user once uploaded may be an export too, but it is not this one.
UPLOAD = re.compile(r"(?:^|/)(?:file[-_][^/]+|prod-mc-asset-server/.+)$")


@dataclass(frozen=True)
class ExportFile:
    name: str  # its path within the export, which is untrusted
    open: Callable[[], BinaryIO]

    @property
    def base_name(self) -> str:
        return safe_name(self.name)

    @property
    def is_upload(self) -> bool:
        return bool(UPLOAD.search(self.name))


def safe_name(name: str) -> str:
    """One component of a path, short enough for any file system."""
    last = re.split(r"[/\\]", name.replace("\0", ""))[-1]
    return last.encode(errors="replace")[-MAX_NAME_BYTES:].decode(errors="ignore") if last.strip(".") else "file"


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\3\4"


def on_disk(root: Path, files: Sequence[Path]) -> list[ExportFile]:
    return [ExportFile(file.relative_to(root).as_posix(), partial(_open_file, file)) for file in files]


def _open_file(path: Path) -> BinaryIO:
    return path.open("rb")


@contextmanager
def in_zip(path: Path) -> Iterator[list[ExportFile]]:
    try:
        with ExitStack() as stack:
            yield list(_Unzipping(stack).members(stack.enter_context(path.open("rb")), depth=0))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise SourceError(f"the ZIP is truncated or damaged ({error}). Download it again") from error
    except NotImplementedError as error:
        raise SourceError(f"the ZIP is of a kind that is not supported ({error}). Name its unpacked folder") from error


class _Unzipping:
    """Lists a ZIP and the ZIPs in it, which count towards the same limits."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.count = self.expanded_bytes = 0

    def members(self, file: IO[bytes], depth: int) -> Iterator[ExportFile]:
        archive = self.stack.enter_context(zipfile.ZipFile(file))
        self._count(archive.infolist())
        for entry in archive.infolist():
            if entry.filename.endswith("/") or "__MACOSX" in PurePosixPath(entry.filename).parts:
                continue
            member = ExportFile(entry.filename, partial(_open_entry, archive, entry))
            if member.name.lower().endswith(".zip") and not member.is_upload and depth < MAX_NESTING:
                # Seeking in a compressed member would read it from its start each time.
                copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                with member.open() as inner:
                    shutil.copyfileobj(inner, copy)
                yield from self.members(copy, depth + 1)
            else:
                yield member

    def _count(self, entries: list[zipfile.ZipInfo]) -> None:
        # The stated sizes can be believed, since zipfile reads no further than they say.
        self.count += len(entries)
        self.expanded_bytes += sum(entry.file_size for entry in entries)
        remedy = "If you trust it, name its unpacked folder"
        if self.count > MAX_MEMBERS:
            raise SourceError(f"the ZIP has more than the limit of {MAX_MEMBERS:,} members. {remedy}")
        if self.expanded_bytes > MAX_EXPANDED_BYTES:
            raise SourceError(f"the ZIP expands to more than the limit of {MAX_EXPANDED_BYTES >> 30} GB. {remedy}")


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> BinaryIO:
    if entry.flag_bits & ENCRYPTED:
        raise SourceError("the ZIP is encrypted. Name its unpacked folder")
    return cast(BinaryIO, archive.open(entry))
