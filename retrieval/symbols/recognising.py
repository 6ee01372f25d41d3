"""Tells which lines of an edit lie in a symbol. An edit has no line numbers, so it is placed by its text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from retrieval.code import hunks
from retrieval.code.hunks import Hunk
from retrieval.symbols.history import Version

MAX_RUN = 4  # lines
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
            lines = version.source.decode(errors="replace").split("\n")
            keys = {number: key for number, key in enumerate(map(hunks.line_key, lines), 1) if key}
            numbers = {number for span in version.symbol.spans for number in span}
            self.lines_of_file.update(keys.values())
            for is_inside, stretch in groupby(keys, key=numbers.__contains__):
                runs = inside if is_inside else outside
                runs.update(run for _, run in _runs([keys[number] for number in stretch]))
        self.runs = {run for run in inside - outside if hunks.is_telling("".join(run))}

    def change_in(self, hunk: Hunk) -> Change:
        kept = hunks.unchanged_places(hunk.before, hunk.after)
        return Change(self._changed(hunk.after, set(kept)), self._changed(hunk.before, set(kept.values())))

    def suits_file(self, hunk: Hunk) -> bool:
        """Another project may have a file of the same name, with a common line or two in it."""
        lines = set(filter(hunks.is_telling, [*hunk.before, *hunk.after]))
        return 3 * len(lines & self.lines_of_file) >= len(lines)

    def _changed(self, lines: list[str], unchanged: set[int]) -> list[str]:
        recognised = set()
        for start, run in _runs(lines):
            if run in self.runs:
                recognised.update(range(start, start + len(run)))
        changed = []
        for is_unchanged, group in groupby(range(len(lines)), key=unchanged.__contains__):
            places = list(group)
            if is_unchanged:
                continue
            # Lines that were never committed are known by standing between lines that were.
            is_enclosed = places[0] - 1 in recognised and places[-1] + 1 in recognised
            changed += [lines[place] for place in places if is_enclosed or place in recognised]
        return changed


def _runs(lines: list[str]) -> Iterator[tuple[int, Run]]:
    for length in range(1, MAX_RUN + 1):
        for start in range(len(lines) - length + 1):
            yield start, tuple(lines[start : start + length])
