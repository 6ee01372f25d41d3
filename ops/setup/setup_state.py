"""What the user chose, and what set-up has added outside the archive.

An addition is recorded before it is made and struck out after it is undone, so an interruption orphans nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from conversations.lib import home, state_files


@dataclass
class Addition:
    kind: Literal["service", "skill", "mcp"]
    # Each text of the file, or each entry, that set-up has written. Anything else there is the user's.
    versions: list[Any] = field(default_factory=list)
    table: str = ""  # the key of the servers in a client's file
    made_table: bool = False
    made_file: bool = False
    made_folders: list[str] = field(default_factory=list)  # the deepest first


@dataclass
class HookAddition:
    made_file: bool
    made_folders: list[str]  # the deepest first
    groups: list[Any] = field(default_factory=list)  # Each that set-up has written. Any other is the user's.
    made_events: list[str] = field(default_factory=list)
    made_table: bool = False

    @classmethod
    def at(cls, path: Path) -> "HookAddition":
        return cls(not path.exists(), _missing_folders(path))


@dataclass
class SetupState:
    choices: dict[str, bool]
    added: dict[str, Addition]  # by path
    hooks: dict[str, HookAddition] = field(default_factory=dict)  # by path, which an MCP entry may share

    def save(self) -> None:
        state_files.write_unencrypted(_path(), self)

    def choose(self, offer: str, *, accepted: bool) -> None:
        self.choices[offer] = accepted
        self.save()

    def has_written(self, path: Path, version: object) -> bool:
        return str(path) in self.added and version in self.added[str(path)].versions

    def note_addition(self, path: Path, addition: Addition, version: object) -> None:
        addition.made_file = not path.exists()
        addition.made_folders = _missing_folders(path)
        if not self.has_written(path, version):
            self.added.setdefault(str(path), addition).versions.append(version)
            self.save()

    def drop_addition(self, path: Path) -> None:
        del self.added[str(path)]
        self.save()

    def paths(self, kind: str) -> list[Path]:
        if kind == "hooks":
            return [Path(path) for path in self.hooks]
        return [Path(path) for path, addition in self.added.items() if addition.kind == kind]


def _missing_folders(path: Path) -> list[str]:
    return [str(folder) for folder in path.parents if not folder.exists()]


def _path() -> Path:
    return home.state() / "setup.json"


def load() -> SetupState:
    remedy = f"Run {state_files.removal(_path())}. What set-up added goes on working, but must then be removed by hand."
    return state_files.read(_path(), SetupState, remedy=remedy) or SetupState({}, {})


@contextmanager
def editing() -> Iterator[SetupState]:
    """Creates the archive if need be."""
    home.create()
    with home.exclusive("setup.lock", on_wait=lambda: None):
        yield load()
