"""The symbols that a memory rests on, and whether they have changed since it was written."""

import posixpath
from dataclasses import asdict, dataclass, replace

from conversations import access
from conversations.lib.errors import ArchiveError, UsageError
from conversations.masking import masked_line
from conversations.models import Memory
from conversations.provider import as_dict, as_str, dicts
from retrieval.symbols.checkout import Checkout, listed
from retrieval.symbols.names import Name
from retrieval.symbols.parsing import Symbol


@dataclass(frozen=True)
class CitedSymbol:
    path: str  # within the memory's project
    name: str
    sha256: str  # of its definition when it was cited

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"


def cite(written: str, project: str) -> CitedSymbol:
    """Records the one symbol of the project that a name stands for, as it is now."""
    if not posixpath.isabs(project):
        raise UsageError("To cite a symbol, give the project's directory. Nothing was stored.")
    checkout = Checkout.at(project)
    fitting = checkout.named(Name.parse(written))
    if not fitting:
        raise checkout.unknown(written)
    chosen, *others = fitting
    if others:
        raise UsageError(f"Several symbols are named {masked_line(written, 100)!r}: {listed(fitting)}. Give one.")
    return CitedSymbol(chosen.path, chosen.name, chosen.sha256)


def of(memory: Memory) -> list[CitedSymbol]:
    stored = dicts(as_dict(memory.entry.get("body")).get("symbols"))
    return [CitedSymbol(*(as_str(cited.get(key)) for key in ("path", "name", "sha256"))) for cited in stored]


def for_journal(symbols: list[CitedSymbol]) -> list[dict[str, str]]:
    return [asdict(cited) for cited in dict.fromkeys(symbols)]


def has_changed(cited: CitedSymbol, memory: Memory) -> bool:
    """One that is gone has changed. Where the project cannot be read, nothing is known against it."""
    try:
        present = _present(cited, memory.project)
    except ArchiveError:
        return False
    return present is None or present.sha256 != cited.sha256


def as_they_are(memory: Memory) -> list[CitedSymbol]:
    """Records each afresh. One that is gone is no longer cited, so that a memory can be confirmed without it."""
    renewed = []
    for cited in of(memory):
        try:
            if present := _present(cited, memory.project):
                renewed.append(replace(cited, path=present.path, sha256=present.sha256))
        except ArchiveError:
            renewed.append(cited)
    return renewed


def _present(cited: CitedSymbol, project: str) -> Symbol | None:
    """Looks in the file that was cited, and then for the file that the symbol has moved to."""
    if not (posixpath.isabs(project) and access.may_see(posixpath.join(project, cited.path))):
        raise ArchiveError("The symbol is not within reach.")
    checkout = Checkout.at(project)
    for symbol in checkout.symbols_in(cited.path):
        if symbol.name == cited.name:
            return symbol
    namesakes = [symbol for symbol in checkout.named(Name.parse(cited.name)) if symbol.name == cited.name]
    unchanged = [symbol for symbol in namesakes if symbol.sha256 == cited.sha256]
    if unchanged:
        return unchanged[0]
    return namesakes[0] if len(namesakes) == 1 else None
