"""What the user chose, and what set-up has added outside the archive.

An addition is recorded before it is made and struck out after it is undone, so an interruption orphans nothing.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from conversations import home
from conversations.errors import ArchiveError
from conversations.truth import disk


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
class Record:
    choices: dict[str, bool] = field(default_factory=dict)
    added: dict[str, Addition] = field(default_factory=dict)  # by path

    def save(self) -> None:
        disk.write_atomically(_path(), json.dumps(asdict(self), indent=2).encode())

    def choose(self, offer: str, *, accepted: bool) -> None:
        self.choices[offer] = accepted
        self.save()

    def has_written(self, path: Path, version: object) -> bool:
        return str(path) in self.added and version in self.added[str(path)].versions

    def intend(self, path: Path, addition: Addition, version: object) -> None:
        addition.made_file = not path.exists()
        addition.made_folders = [str(folder) for folder in path.parents if not folder.exists()]
        if not self.has_written(path, version):
            self.added.setdefault(str(path), addition).versions.append(version)
            self.save()

    def strike(self, path: Path) -> None:
        del self.added[str(path)]
        self.save()

    def paths(self, kind: str) -> list[Path]:
        return [Path(path) for path, addition in self.added.items() if addition.kind == kind]


def _path() -> Path:
    return home.state() / "setup.json"


def load() -> Record:
    try:
        saved = json.loads(_path().read_bytes())
        return Record(dict(saved["choices"]), {path: Addition(**fields) for path, fields in saved["added"].items()})
    except FileNotFoundError:
        return Record()
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ArchiveError(
            f"Set-up's record, {_path()}, is damaged. Delete it; what set-up added must then be removed by hand."
        ) from error


@contextmanager
def editing() -> Iterator[Record]:
    """Creates the archive if need be."""
    home.create()
    with home.exclusive("setup.lock", on_wait=lambda: None):
        yield load()
