"""What a provider tells capture: which files there are, and which sessions they hold."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from conversations.provider.compression import ZstdReader
from conversations.provider.values import loads

MAX_PEEK_BYTES = 16 << 20
EDITORS = ("Code", "Code - Insiders", "Code - OSS", "VSCodium", "Cursor", "Windsurf")
# Below the home directory: the editors' servers (WSL, Remote SSH, containers), and their Flatpak sandboxes.
OTHER_EDITOR_FOLDERS = (
    ".vscode-server/data",
    ".vscode-server-insiders/data",
    ".vscode-remote/data",
    ".vscodium-server/data",
    ".cursor-server/data",
    ".windsurf-server/data",
    ".local/share/code-server",
    ".var/app/com.visualstudio.code/config/Code",
    ".var/app/com.vscodium.codium/config/VSCodium",
)


class SourceError(Exception):
    """A store or a file cannot be read. The message is shown to the user: name the cause, and what to do."""


@dataclass(frozen=True)
class Machine:
    home: Path
    env: Mapping[str, str] = field(default_factory=dict)
    projects: Callable[[], Sequence[Path]] = list  # the directories of the threads that are already archived
    is_live: bool = False  # this very machine, and not a copy of a home directory that the user named

    def app_folders(self, *names: str) -> list[Path]:
        """Where desktop applications with these names keep their data, on macOS and on Linux."""
        roots = [self.home / "Library/Application Support", self.folder("XDG_CONFIG_HOME", ".config")]
        return [root / name for root in roots for name in names]

    def editor_folders(self) -> list[Path]:
        """The `User` folders of VS Code and its forks, and those of their profiles. Each has a `globalStorage`."""
        roots = [*self.app_folders(*EDITORS), *(self.home / folder for folder in OTHER_EDITOR_FOLDERS)]
        users = [root / "User" for root in roots]
        return users + [profile for user in users for profile in sorted(user.glob("profiles/*"))]

    def folder(self, variable: str, default: str) -> Path:
        """The folder that an environment variable names, or else `default` below the home directory."""
        value = self.env.get(variable) or f"~/{default}"
        return self.home / value[2:] if value.startswith("~/") else Path(value).absolute()


@dataclass(frozen=True)
class Bundle:
    """Files that are read together. They are opened only when one of them has changed."""

    root: Path
    files: Sequence[Path]
    stamp: str = ""  # whatever else its sessions depend on. They are also read again when this changes


@dataclass(frozen=True)
class File:
    """`name` identifies a part within its thread, wherever its file moves. It is exported as `path` below `root`."""

    name: str
    root: Path
    path: Path
    _: KW_ONLY
    # For bytes that are not simply the file at `path`: a member of a ZIP, or one thread's share of a file.
    opener: Callable[[], BinaryIO] | None = None

    @property
    def is_plain(self) -> bool:
        return self.opener is None and self.path.suffix != ".zst"

    def open(self) -> BinaryIO:
        if self.opener:
            return self.opener()
        return open_file(self.path)


class LineFile(File):
    """Each line is a record. A `.zst` file is decompressed."""


class WholeFile(File):
    """The whole file is one record."""


@dataclass(frozen=True)
class Rows:
    """Keyed JSON values in no particular order, such as one session's rows of a table."""

    name: str
    root: Path
    path: Path
    rows: Callable[[], Iterable[tuple[str, Any]]]


@dataclass(frozen=True)
class Document:
    """A JSON value, cut into records so that a rewrite stores only what changed.

    The first record, with the key "", is `value` with its member `split` emptied. Each element of that member follows,
    keyed by its name if the member is an object, and otherwise by its field `key` or its position. If `split` is
    None, `value` itself is cut.
    """

    name: str
    root: Path
    path: Path
    value: Any
    split: str | None = None
    key: str | None = None


Part = LineFile | WholeFile | Rows | Document


@dataclass(frozen=True)
class Session:
    id: str
    parts: Sequence[Part]
    _: KW_ONLY
    parent: str | None = None  # the session id of the thread that started this one
    scoped: bool = False  # `id` is unique only among the children of `parent`
    shared: bool = False  # not a conversation, but a file that speaks of others, such as a list of titles
    # For a provider that imports another tool's archive: the source that the thread belongs to. A part that is named
    # after the importing provider is parsed by it, and yields to the source's own parts.
    source: str | None = None
    snapshot: bool = False  # from an export: even at the same path, a later copy may be an older one
    stamp: str | None = None  # changes whenever the session does; spares reading all sessions of a database


def open_file(path: Path) -> BinaryIO:
    file = path.open("rb", buffering=1 << 16)
    return io.BufferedReader(ZstdReader(file), 1 << 16) if path.suffix == ".zst" else file


def peek(path: Path) -> Iterator[dict[str, Any]]:
    """The JSON objects on a file's lines, lazily, for finding out whose file it is. Other lines are passed over."""
    with open_file(path) as file:
        while line := file.readline(MAX_PEEK_BYTES):
            if isinstance(value := loads(line), dict):
                yield value


def walk(folder: Path) -> Iterator[Path]:
    """The regular files below a folder, in order. Links are not followed, so a file cannot lead out of its store."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError:
        yield folder  # Reading it fails too, and so it is reported without costing its neighbours.
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from walk(folder / entry.name)
        elif entry.is_file(follow_symlinks=False):
            yield folder / entry.name
