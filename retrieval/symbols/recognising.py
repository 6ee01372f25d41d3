"""Tells which lines of an edit lie in a symbol. An edit has no line numbers, so it is placed by its text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from retrieval.code import hunks
from retrieval.code.hunks import Hunk
from retrieval.symbols.history import Version

MAX_RUN = 4  # lines
MIN_CHARACTERS = 6  # of a short line, or of a part of one
Run = tuple[str, ...]


@dataclass(frozen=True)
class Change:
    """The lines of a symbol that one hunk added and removed, as line keys."""

    added: list[str]
    removed: list[str]


class Fingerprint:
    """The runs of lines that some version of a symbol holds, and that the rest of its file never does.

    `return nil, err` may be all over a file, but with a neighbour or two it is in only one function.
    """

    def __init__(self, versions: Sequence[Version]) -> None:
        inside: set[Run] = set()
        outside: set[Run] = set()
        self.lines_of_file: set[str] = set()
        for version in versions:
            keys = version.keys_of_file
            numbers = {number for span in version.symbol.spans for number in span}
            self.lines_of_file.update(keys.values())
            for is_inside, stretch in groupby(keys, key=numbers.__contains__):
                runs = inside if is_inside else outside
                runs.update(run for _, run in _runs([keys[number] for number in stretch]))
        self.headings = {version.heading for version in versions}
        distinctive = inside - outside
        self.runs = {run for run in distinctive if hunks.is_telling("".join(run))}
        self.own_lines = {run[0] for run in distinctive if len(run) == 1 and len(run[0]) >= MIN_CHARACTERS}

    def change_in(self, hunk: Hunk, *, is_script: bool) -> Change:
        kept = hunks.unchanged_places(hunk.before, hunk.after)
        removed = self._changed(self._completed(hunk.before), set(kept.values()), is_placed=False)
        # A script's lines stand among its own code, so their neighbours say nothing.
        added = self._changed(self._completed(hunk.after), set(kept), is_placed=is_script or bool(removed))
        return Change(added, removed)

    def suits_file(self, hunk: Hunk) -> bool:
        """Another project may have a file of the same name, with a common line or two in it."""
        lines = set(filter(hunks.is_telling, [*self._completed(hunk.before), *self._completed(hunk.after)]))
        return 3 * len(lines & self.lines_of_file) >= len(lines)

    def _completed(self, lines: list[str]) -> list[str]:
        """A replacement may start or end in the middle of a line, which is then given whole."""
        completed = list(lines)
        for place in (0, -1):
            if lines and len(lines[place]) >= MIN_CHARACTERS and lines[place] not in self.lines_of_file:
                holding = {line for line in self.lines_of_file if lines[place] in line}
                if holding and holding <= self.own_lines:
                    completed[place] = min(holding)
        return completed

    def _changed(self, lines: list[str], unchanged: set[int], *, is_placed: bool) -> list[str]:
        """`is_placed` says that the hunk is known to be in the symbol already, so that any likeness counts."""
        recognised: set[int] = set()
        for start, run in _runs(lines):
            if run in self.runs:
                recognised.update(range(start, start + len(run)))
        if len(lines) == 1 and lines[0] in self.own_lines:
            # However short, it was enough to place the edit in its file.
            recognised.add(0)
        changed = []
        for is_unchanged, group in groupby(range(len(lines)), key=unchanged.__contains__):
            if is_unchanged:
                continue
            places = list(group)
            block = [lines[place] for place in places]
            known = [lines[place] for place in places if place in recognised]
            neighbours = {places[0] - 1, places[-1] + 1}
            if neighbours <= recognised:
                # Lines that were never committed are known by standing between lines that were.
                changed += block
            elif is_placed or neighbours & recognised or self._is_own(known, block):
                changed += known
        return changed

    def _is_own(self, known: list[str], block: list[str]) -> bool:
        """A few known lines amid new code, with no heading of the symbol's, are those of a look-alike."""
        return not self.headings.isdisjoint(known) or 2 * len(known) > len(block)


def _runs(lines: list[str]) -> Iterator[tuple[int, Run]]:
    for length in range(1, MAX_RUN + 1):
        for start in range(len(lines) - length + 1):
            yield start, tuple(lines[start : start + length])
