"""The symbols that `memory symbols` last found in each repository.

They can be worked out again from the repository, so they are no part of the truth. Each repository has one file in the
archive's `symbols/` folder, which holds names and places but no code.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from conversations import access
from conversations.keys import private_files
from conversations.keys.age import UnsealError
from conversations.lib import home
from conversations.truth import disk
from conversations.truth.writer import now
from retrieval.symbols import parsing
from retrieval.symbols.checkout import Checkout
from retrieval.symbols.parsing import UnreadableError

VERSION = 1  # Raise it when the parser finds other symbols in the same file, to have every file parsed again.


@dataclass(frozen=True)
class Entity:
    id: str
    path: str
    name: str
    kind: str
    line: int
    sha256: str


@dataclass(frozen=True)
class SourceFile:
    sha256: str
    entities: list[Entity]


@dataclass
class Catalogue:
    project: str
    version: int = VERSION
    updated_at: str = ""
    files: dict[str, SourceFile] = field(default_factory=dict)

    def entities(self) -> list[Entity]:
        return [entity for file in self.files.values() for entity in file.entities]


@dataclass
class Refresh:
    before: Catalogue
    after: Catalogue
    parsed: int = 0  # files
    passed_over: Counter[str] = field(default_factory=Counter)  # files, by the reason


STORED = TypeAdapter(Catalogue)


def refresh(checkout: Checkout) -> Refresh:
    """Parses the files whose content is new, and writes the catalogue only if that changes it."""
    project = str(checkout.folder)
    before = _load(_file_of(project)) or Catalogue(project)
    done = Refresh(before, Catalogue(project, updated_at=before.updated_at))
    for path in checkout.paths():
        try:
            source = checkout.read(path)
            sha256 = hashlib.sha256(source).hexdigest()
            file = before.files.get(path)
            if not file or file.sha256 != sha256:
                file = SourceFile(sha256, [_entity(project, symbol) for symbol in parsing.symbols_in(path, source)])
                done.parsed += 1
            done.after.files[path] = file
        except UnreadableError as reason:
            done.passed_over[str(reason)] += 1
    if done.after != before:
        done.after.updated_at = now()
        _save(done.after)
    return done


def visible() -> Iterator[Catalogue]:
    for file in sorted(_folder().glob("*.json")):
        if (catalogue := _load(file)) and access.may_see(catalogue.project):
            yield catalogue


def _entity(project: str, symbol: parsing.Symbol) -> Entity:
    identity = _short_hash("\0".join([project, symbol.path, symbol.name]))
    return Entity(f"s{identity}", symbol.path, symbol.name, symbol.kind, symbol.line, symbol.sha256)


def _folder() -> Path:
    return home.folder() / "symbols"


def _file_of(project: str) -> Path:
    return _folder() / f"{_short_hash(project)}.json"


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]


def _load(file: Path) -> Catalogue | None:
    """One that is damaged or outdated counts as none, since the next refresh makes it again."""
    try:
        catalogue = STORED.validate_json(private_files.read(file))
    except (OSError, UnsealError, ValidationError):
        return None
    return catalogue if catalogue.version == VERSION else None


def _save(catalogue: Catalogue) -> None:
    home.create()
    with disk.writing(_folder()):
        disk.make_folder(_folder())
        private_files.write(_file_of(catalogue.project), STORED.dump_json(catalogue))
