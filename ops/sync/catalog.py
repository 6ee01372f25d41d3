"""What one machine has on a remote, and the text of the list that says so. docs/sync-format.md describes it."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from conversations.lib.errors import ArchiveError
from conversations.masking import masked_line
from ops.sync.objects import Piece

VERSION = 1
MAX_LIST_BYTES = 64 << 20
BLOB_PREFIX = 16
LISTS = "lists/"
LIST_NAME = re.compile(r"lists/(?P<machine>[0-9a-f]{16})-(?P<number>[0-9]{10})-[0-9a-f]{8}")
LOG_NAME = re.compile(r"(?:threads/[\w-]{1,80}/[a-z2-7]{2}|shared/[\w-]{1,80})/[a-z2-7]{13}\.jsonl", re.ASCII)
BLOB_NAME = re.compile(r"blobs/([0-9a-f]{2})/\1[0-9a-f]{62}")


class NewerRemoteError(ArchiveError):
    """A later release has written to the remote."""


@dataclass(frozen=True)
class RemoteFile:
    pieces: tuple[Piece, ...] = ()
    blobs: tuple[str, ...] = ()  # the starts of the digests of those that a log needs

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)

    @cached_property
    def version(self) -> str:
        return hashlib.sha256("".join(piece.name for piece in self.pieces).encode()).hexdigest()[:16]

    def has_grown_from(self, version: str) -> bool:
        """Whether that version's pieces are all still at its start."""
        return any(RemoteFile(self.pieces[:count]).version == version for count in range(len(self.pieces), 0, -1))


@dataclass
class Catalog:
    machine: str  # a random id, which names its folder
    list_name: str = ""
    label: str = ""  # what its owner calls the machine
    scrubs: str = ""  # a digest of the scrubs that have been applied to all its objects
    wanted: list[str] = field(default_factory=list)  # objects and lists that it could not read
    base: RemoteFile = RemoteFile()  # holds the lines of the files that have not changed lately
    in_base: dict[str, RemoteFile] = field(default_factory=dict)
    files: dict[str, RemoteFile] = field(default_factory=dict)  # all of them, by name below the truth folder

    def __str__(self) -> str:
        return f"{masked_line(self.label, 60)} ({self.machine})" if self.label else self.machine

    @property
    def journal_name(self) -> str:
        return f"journal/{self.machine[:12]}/synced.jsonl"

    @property
    def journal(self) -> RemoteFile:
        return self.files.get(self.journal_name, RemoteFile())

    def logs(self) -> dict[str, RemoteFile]:
        return {name: file for name, file in self.files.items() if name.startswith(("threads/", "shared/"))}

    def blobs(self) -> dict[str, str]:
        """The names of its blobs, by the starts of their digests."""
        return {name.rpartition("/")[2][:BLOB_PREFIX]: name for name in self.files if name.startswith("blobs/")}

    def pieces(self) -> Iterator[Piece]:
        for file in (self.base, *self.files.values()):
            yield from file.pieces

    def as_list(self) -> bytes:
        header = {
            "format": "threadark-sync",
            "version": VERSION,
            "list": self.list_name,
            "label": self.label,
            "scrubs": self.scrubs,
            "wanted": self.wanted,
        }
        changed = {name: file for name, file in self.files.items() if self.in_base.get(name) != file}
        return json.dumps(header).encode() + b"\n" + lines_of({"base": self.base} | changed)

    @classmethod
    def from_list(cls, name: str, text: bytes) -> "Catalog":
        """Leaves out the files that are only in the base. Raises ValueError unless the text is that list's."""
        first, _, rest = text.partition(b"\n")
        match json.loads(first):
            case {"version": int(version)} if version > VERSION:
                raise NewerRemoteError(
                    f"Another machine has written format {version} to the remote, and this Threadark reads up to "
                    f"format {VERSION}. Upgrade Threadark; nothing was changed."
                )
            case {"list": written_as, "label": str(label), "scrubs": str(scrubs), "wanted": list(wanted)} if (
                written_as == name
            ):
                catalog = cls(machine_of(name), name, label, scrubs, [str(item) for item in wanted])
            case _:
                raise ValueError("It is not that list.")
        catalog.files = catalog._parse(rest)
        catalog.base = catalog.files.pop("base", RemoteFile())
        return catalog

    def add_base(self, text: bytes) -> None:
        self.in_base = self._parse(text)
        self.in_base.pop("base", None)
        self.files = self.in_base | self.files

    def _parse(self, text: bytes) -> dict[str, RemoteFile]:
        files = {}
        for line in text.decode("ascii").splitlines():
            name, *words = line.split(" ")
            # The name becomes a path in the archive.
            if not (LOG_NAME.fullmatch(name) or BLOB_NAME.fullmatch(name) or name in ("base", self.journal_name)):
                raise ValueError("It names something that is no file of an archive.")
            pieces = tuple(Piece.parse(self.machine, word) for word in words if not word.startswith("+"))
            files[name] = RemoteFile(pieces, tuple(word[1:] for word in words if word.startswith("+")))
        return files


def lines_of(files: Mapping[str, RemoteFile]) -> bytes:
    rows = ([name, *map(str, file.pieces), *(f"+{blob}" for blob in file.blobs)] for name, file in files.items())
    return "".join(" ".join(row) + "\n" for row in rows).encode()


def new_machine() -> str:
    return secrets.token_hex(8)


def list_after(machine: str, last: str) -> str:
    """The random end keeps two copies of one archive from overwriting each other's lists."""
    return f"{LISTS}{machine}-{number_of(last) + 1:010}-{secrets.token_hex(4)}"


def machine_of(list_name: str) -> str:
    return list_name.removeprefix(LISTS).partition("-")[0]


def number_of(list_name: str) -> int:
    return int(list_name.split("-")[1]) if list_name else 0
