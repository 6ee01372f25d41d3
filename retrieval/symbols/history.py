"""Follows a symbol back through git's history, across renames and moves to other files."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from conversations.lib import git
from retrieval.code import hunks
from retrieval.symbols import languages, parsing
from retrieval.symbols.parsing import Symbol, UnreadableError

MAX_COMMITS = 150  # to the files that held one symbol
LAST_SECOND = 2**37  # Git takes any number for a time, and Python does not.
MAX_FILES_OF_A_MOVE = 60
MIN_LIKENESS_OF_RENAMED = 0.7
MIN_LIKENESS_OF_MOVED = 0.3  # which keeps its name


@dataclass(frozen=True)
class Version:
    symbol: Symbol
    source: bytes  # of its whole file
    committed_at: datetime | None  # None for the file on disk

    @cached_property
    def keys_of_file(self) -> dict[int, str]:
        """Every line that is not blank, by its number, as `hunks.line_key` spells it."""
        lines = self.source.decode(errors="replace").split("\n")
        return {number: key for number, key in enumerate(map(hunks.line_key, lines), 1) if key}

    @cached_property
    def keys(self) -> list[str]:
        """The symbol's lines, whole: an edit has the `const` or `type` that stands before a definition."""
        numbers = [number for span in self.symbol.spans for number in span]
        return [self.keys_of_file[number] for number in numbers if number in self.keys_of_file]

    @property
    def heading(self) -> str:
        """The line that names the symbol, which decorators may precede."""
        return next((key for key in self.keys if self.symbol.short_name in key), "")


class History:
    """One repository's past. Symbols often share a file, so each version of a file is read and parsed once."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.is_cut_short = False
        self._sources: dict[tuple[str, str], bytes] = {}
        self._symbols: dict[tuple[str, str], list[Symbol]] = {}

    def versions_of(self, symbol: Symbol) -> Iterator[Version]:
        """Yields the symbol as each commit to its file left it."""
        trails = [("HEAD", symbol)]
        remaining = MAX_COMMITS
        while trails and remaining:
            start, followed = trails.pop(0)
            first = None
            for commit, committed_at in self._commits(start, followed.path, remaining):
                remaining -= 1
                if found := self._find(commit, followed):
                    yield Version(found, self._source(commit, found.path), committed_at)
                    first = (commit, found)
            if first:
                commit, found = first
                trails += [(f"{commit}^", earlier) for earlier in self._predecessors(commit, found)]
        self.is_cut_short |= not remaining

    def _commits(self, start: str, path: str, most: int) -> Iterator[tuple[str, datetime]]:
        for line in git.ask(self.root, "rev-list", "--timestamp", f"-{most}", start, "--", path).splitlines():
            seconds, commit = line.split()
            yield commit, datetime.fromtimestamp(min(int(seconds), LAST_SECOND), UTC)

    def _find(self, commit: str, symbol: Symbol) -> Symbol | None:
        if symbol.short_name.encode() not in self._source(commit, symbol.path):
            return None
        return next((found for found in self._symbols_in(commit, symbol.path) if found.name == symbol.name), None)

    def _predecessors(self, commit: str, symbol: Symbol) -> list[Symbol]:
        """Of the symbols that its first commit took away, finds the most alike, and one whose place it took."""
        flags = ["-r", "-z", "--no-commit-id", "--name-only", "--no-renames", "--diff-filter=MD"]
        changed = git.ask(self.root, "diff-tree", *flags, commit).split("\0")
        paths = [path for path in changed if languages.of(path)]
        paths.sort(key=lambda path: Path(path).name != Path(symbol.path).name)
        candidates = []
        for path in paths[:MAX_FILES_OF_A_MOVE]:
            holds_name = symbol.short_name.lower().encode() in self._source(f"{commit}^", path).lower()
            if path != symbol.path and not holds_name:
                continue
            kept = {found.name for found in self._symbols_in(commit, path)}
            candidates += [found for found in self._symbols_in(f"{commit}^", path) if found.name not in kept]
        alike = [candidate for candidate in candidates if _could_be(candidate, symbol)]
        alike.sort(key=lambda candidate: -_likeness(candidate, symbol))
        place = (symbol.path, symbol.name.lower())
        replaced = [candidate for candidate in candidates if (candidate.path, candidate.name.lower()) == place]
        return replaced + [candidate for candidate in alike[:1] if candidate not in replaced]

    def _source(self, commit: str, path: str) -> bytes:
        if (commit, path) not in self._sources:
            text = git.ask(self.root, "cat-file", "blob", f"{commit}:{path}")
            self._sources[commit, path] = text.encode()[: parsing.MAX_BYTES + 1]
        return self._sources[commit, path]

    def _symbols_in(self, commit: str, path: str) -> list[Symbol]:
        if (commit, path) not in self._symbols:
            try:
                self._symbols[commit, path] = parsing.symbols_in(path, self._source(commit, path))
            except UnreadableError:
                self._symbols[commit, path] = []
        return self._symbols[commit, path]


def _could_be(earlier: Symbol, later: Symbol) -> bool:
    # Go exports a name by giving it a capital, which often comes with a move.
    has_same_name = earlier.short_name.lower() == later.short_name.lower()
    return _likeness(earlier, later) >= (MIN_LIKENESS_OF_MOVED if has_same_name else MIN_LIKENESS_OF_RENAMED)


def _likeness(earlier: Symbol, later: Symbol) -> float:
    renamed = earlier.text.replace(earlier.short_name, later.short_name)
    before = list(filter(hunks.is_telling, hunks.line_keys(renamed.split("\n"))))
    after = list(filter(hunks.is_telling, hunks.line_keys(later.text.split("\n"))))
    return SequenceMatcher(None, before, after).quick_ratio() if before and after else 0
