"""Works out which edit wrote each line of a file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from retrieval.code import edits, hunks
from retrieval.code.edits import Edit
from retrieval.code.hunks import Hunk
from retrieval.code.repository import Origin, WorkingFile

NEIGHBOURS = 8  # lines on each side
# Evidence is counted in characters: those of the neighbours that an edit shares with the file.
MIN_SUPPORT = 20
MIN_SUPPORT_ELSEWHERE = 150
UNMISTAKABLE = 20  # A line this long needs no neighbours, if the file has it only once.
MAX_REPEATS_COMPARED = 200


@dataclass(frozen=True)
class Claim:
    """An edit that added a line like the one in question."""

    edit: Edit
    support: int
    is_same_file: bool
    is_after_commit: bool
    is_partial: bool

    def strength(self) -> tuple[float, ...]:
        time = self.edit.at.timestamp() if self.edit.at else 0
        kind = (not self.is_after_commit, self.is_same_file, not self.edit.is_script, self.support >= MIN_SUPPORT)
        if self.edit.is_whole_file:
            # Writing a file anew repeats its old lines, so the first to write it counts.
            return (*kind, False, self.support, -time, -self.edit.event)
        return (*kind, True, time, self.edit.event)


@dataclass(frozen=True)
class Authorship:
    number: int
    is_blank: bool
    origin: Origin | None  # None if the line is not committed
    claim: Claim | None


def of_lines(file: WorkingFile, first: int, last: int) -> list[Authorship]:
    lines = _Lines(file.lines)
    numbers = range(first, last + 1)
    origins = _origins(file, numbers)
    names = {file.path, *(origin.file for origin in origins.values())}
    nearby = file.lines[max(first - 1 - NEIGHBOURS, 0) : last + NEIGHBOURS]
    wanted = [place for place, number in enumerate(lines.numbers) if number in numbers]
    head = file.repository.commit("HEAD")
    claims: dict[int, list[Claim]] = defaultdict(list)
    for edit in edits.find(names, nearby):
        is_same_file = any(map(edit.is_to, names))
        # An edit cannot have led to an earlier commit. But if it is later than them all, a clock may be wrong.
        may_be_misdated = is_same_file and head is not None and edit.is_after(head.made_at)
        for number, support, is_partial in lines.written_by(edit, wanted):
            is_after_commit = number in origins and edit.is_after(origins[number].committed_at)
            if is_after_commit and not may_be_misdated:
                continue
            if is_same_file or support >= MIN_SUPPORT_ELSEWHERE:
                claims[number].append(Claim(edit, support, is_same_file, is_after_commit, is_partial))
    return [
        Authorship(
            number=number,
            is_blank=not file.lines[number - 1].strip(),
            origin=origins.get(number),
            claim=max(claims[number], key=Claim.strength, default=None),
        )
        for number in numbers
    ]


class _Lines:
    """A file's lines that are not blank. A place is an index among them."""

    def __init__(self, lines: list[str]) -> None:
        keys = {number: key for number, line in enumerate(lines, start=1) if (key := hunks.line_key(line))}
        self.numbers = list(keys)
        self.keys = list(keys.values())
        self.places: dict[str, list[int]] = defaultdict(list)
        for place, key in enumerate(self.keys):
            self.places[key].append(place)

    def written_by(self, edit: Edit, wanted: list[int]) -> Iterator[tuple[int, int, bool]]:
        """Yields the number of each wanted line that an edit wrote, its support, and whether it wrote only a part."""
        for hunk in edit.hunks:
            for place, hunk_place in self.added_by(hunk, wanted):
                support = self.support(place, hunk, hunk_place)
                if self.is_identified(place, hunk, hunk_place, support):
                    yield self.numbers[place], support, hunk.after[hunk_place] != self.keys[place]

    def added_by(self, hunk: Hunk, wanted: list[int]) -> Iterator[tuple[int, int]]:
        """Pairs each wanted place with the places in the hunk that add such a line."""
        in_hunk = set(hunk.after)
        ends = {0, len(hunk.after) - 1} if hunk.may_cut_lines and hunk.after else set()
        # A piece that is also a whole line of the file is taken for that line.
        pieces = [end for end in ends if hunks.is_telling(hunk.after[end]) and hunk.after[end] not in self.places]
        if not pieces and not any(self.keys[place] in in_hunk for place in wanted):
            return
        added: dict[str, list[int]] = defaultdict(list)
        for hunk_place in hunk.added_places():
            added[hunk.after[hunk_place]].append(hunk_place)
        for place in wanted:
            key = self.keys[place]
            if key in added:
                yield place, max(added[key][:MAX_REPEATS_COMPARED], key=lambda at: self.support(place, hunk, at))
            for end in pieces:
                if hunk.after[end] in key and end in added.get(hunk.after[end], ()):
                    yield place, end

    def support(self, place: int, hunk: Hunk, hunk_place: int) -> int:
        """Counts the characters of the unbroken run of neighbours that the hunk shares with the file."""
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

    def is_identified(self, place: int, hunk: Hunk, hunk_place: int, support: int) -> bool:
        """Tells whether the hunk's line is this line of the file, and not another that reads the same."""
        key = hunk.after[hunk_place]
        alike = self.places.get(key) or [other for other, line in enumerate(self.keys) if key in line]
        if len(alike) == 1:
            replaces_a_line = bool(hunk.before) and hunks.is_telling(key)
            return support + len(key) >= UNMISTAKABLE or replaces_a_line
        rivals = (self.support(other, hunk, hunk_place) for other in alike[:MAX_REPEATS_COMPARED])
        return support >= MIN_SUPPORT and support >= max(rivals)


def _origins(file: WorkingFile, numbers: range) -> dict[int, Origin]:
    """Blames HEAD's version of the file, and carries the answers over to the lines that are unchanged since."""
    committed = [line.strip() for line in file.repository.committed_text(file.path).split("\n")]
    working = [line.strip() for line in file.lines]
    unchanged = hunks.unchanged_places(committed, working)
    in_head = {number: unchanged[number - 1] + 1 for number in numbers if number - 1 in unchanged}
    if not in_head:
        return {}
    origins = file.repository.origins(file.path, min(in_head.values()), max(in_head.values()))
    return {number: origins[old_number] for number, old_number in in_head.items() if old_number in origins}
