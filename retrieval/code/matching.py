"""Tells which lines of a file an edit wrote. Many lines read the same, so their neighbours must tell them apart."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from retrieval.code import hunks
from retrieval.code.edits import Edit
from retrieval.code.hunks import Hunk

NEIGHBOURS = 8  # lines on each side
MIN_SUPPORT = 20
MAX_REPEATS_COMPARED = 200


@dataclass(frozen=True)
class Match:
    number: int  # of the line, in the work tree
    support: int  # the characters of the neighbours that the edit shares with the file
    is_partial: bool  # The edit wrote only a piece of the line.

    @property
    def is_supported(self) -> bool:
        return self.support >= MIN_SUPPORT


class _Text:
    """A file's lines, less the blank ones. A place is an index among them."""

    def __init__(self, lines: list[str]) -> None:
        keys = {number: key for number, line in enumerate(lines, start=1) if (key := hunks.line_key(line))}
        self.numbers = list(keys)
        self.keys = list(keys.values())
        self.places: dict[str, list[int]] = defaultdict(list)
        for place, key in enumerate(self.keys):
            self.places[key].append(place)

    @cached_property
    def pairs(self) -> dict[tuple[str, ...], list[int]]:
        """The places at which each two lines follow one another."""
        pairs: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, pair in enumerate(pairwise(self.keys)):
            pairs[pair].append(place)
        return pairs

    def holding(self, key: str) -> list[int]:
        """Finds the lines that read so, or failing that, those of which it is a piece."""
        return self.places.get(key) or [place for place, line in enumerate(self.keys) if key in line]

    def support(self, place: int, hunk: Hunk, hunk_place: int) -> int:
        """Counts the characters of the unbroken run of neighbours that the hunk shares with this text."""
        characters = 0
        for direction in (-1, 1):
            for distance in range(1, NEIGHBOURS + 1):
                here = place + direction * distance
                there = hunk_place + direction * distance
                is_inside = 0 <= here < len(self.keys) and 0 <= there < len(hunk.after)
                if not is_inside or self.keys[here] != hunk.after[there]:
                    break
                characters += len(self.keys[here])
        return characters

    def best_support(self, hunk: Hunk, hunk_place: int) -> int:
        alike = self.holding(hunk.after[hunk_place])
        if len(alike) > MAX_REPEATS_COMPARED:
            # Only those that share the line above or the line below can have any support.
            above = self.pairs.get(tuple(hunk.after[max(hunk_place - 1, 0) : hunk_place + 1]), [])
            below = self.pairs.get(tuple(hunk.after[hunk_place : hunk_place + 2]), [])
            alike = [place + 1 for place in above[:MAX_REPEATS_COMPARED]] + below[:MAX_REPEATS_COMPARED]
        return max((self.support(place, hunk, hunk_place) for place in alike), default=0)


class Version:
    """A file just after a change, with some of the lines that the change brought in."""

    def __init__(self, lines: list[str], previous_lines: list[str], asked: dict[int, int]) -> None:
        """`asked` gives, for the number that each such line has in `lines`, its number in the work tree."""
        self.text = _Text(lines)
        self.previous = _Text(previous_lines)
        self.asked = {place: asked[number] for place, number in enumerate(self.text.numbers) if number in asked}

    def written_by(self, edit: Edit) -> Iterator[Match]:
        for hunk in edit.hunks:
            for place, hunk_place in self._alike(hunk):
                support = self.text.support(place, hunk, hunk_place)
                if self._is_same_line(hunk, hunk_place, support):
                    yield Match(self.asked[place], support, hunk.after[hunk_place] != self.text.keys[place])

    def _alike(self, hunk: Hunk) -> Iterator[tuple[int, int]]:
        """Pairs the place of each line in question with the places at which the hunk adds such a line."""
        ends = {0, len(hunk.after) - 1} if hunk.may_cut_lines and hunk.after else set()
        # A piece that is also a whole line of the file is taken for that line.
        pieces = [end for end in ends if hunks.is_telling(hunk.after[end]) and hunk.after[end] not in self.text.places]
        in_hunk = set(hunk.after)
        if not pieces and not any(self.text.keys[place] in in_hunk for place in self.asked):
            return  # This spares most hunks the cost of a diff.
        added: dict[str, list[int]] = defaultdict(list)
        for hunk_place in hunk.added_places():
            added[hunk.after[hunk_place]].append(hunk_place)
        for place in self.asked:
            key = self.text.keys[place]
            if key in added:
                repeats = added[key][:MAX_REPEATS_COMPARED]
                yield place, max(repeats, key=lambda repeat: self.text.support(place, hunk, repeat))
            for end in pieces:
                if hunk.after[end] in key and end in added.get(hunk.after[end], ()):
                    yield place, end

    def _is_same_line(self, hunk: Hunk, hunk_place: int, support: int) -> bool:
        key = hunk.after[hunk_place]
        if hunks.is_telling(key):
            if len(self.text.holding(key)) == 1:
                return bool(hunk.before) or support + len(key) >= MIN_SUPPORT
            if hunk.is_everywhere and any(map(self.previous.holding, hunk.removed())):
                return True
        if support < MIN_SUPPORT or support < self.text.best_support(hunk, hunk_place):
            return False
        # If the file fitted the hunk as well before the change, the hunk wrote an older line, and this is its copy.
        return support > self.previous.best_support(hunk, hunk_place)
