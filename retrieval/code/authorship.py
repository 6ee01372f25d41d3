"""Works out which edit wrote each line of a file."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

from retrieval.code import edits, hunks
from retrieval.code.edits import Edit
from retrieval.code.matching import NEIGHBOURS, Match, Version
from retrieval.code.repository import Origin, WorkingFile

MIN_SUPPORT_ELSEWHERE = 150  # Other files share short runs of lines by chance.


@dataclass(frozen=True)
class Claim:
    """An edit that added a line like the one in question."""

    edit: Edit
    match: Match
    is_same_file: bool
    is_after_commit: bool

    def strength(self) -> tuple[float, ...]:
        time = self.edit.at.timestamp() if self.edit.at else 0
        kind = (not self.is_after_commit, self.is_same_file, not self.edit.is_script, self.match.is_supported)
        if self.edit.is_whole_file:
            # Writing a file anew repeats its old lines, so the first to write it counts.
            return (*kind, False, self.match.support, -time, -self.edit.event)
        return (*kind, True, time, self.edit.event)


@dataclass(frozen=True)
class Authorship:
    number: int
    is_blank: bool
    origin: Origin | None  # None if the line is not committed
    claim: Claim | None


def of_lines(file: WorkingFile, first: int, last: int) -> list[Authorship]:
    numbers = range(first, last + 1)
    origins = _origins(file, numbers)
    names = {file.path, *(origin.file for origin in origins.values())}
    nearby = file.lines[max(first - 1 - NEIGHBOURS, 0) : last + NEIGHBOURS]
    head = file.repository.commit("HEAD")
    versions = _versions(file, numbers, origins)
    claims: dict[int, list[Claim]] = defaultdict(list)
    for edit in edits.find(names, nearby):
        is_same_file = any(map(edit.is_to, names))
        # An edit cannot have led to an earlier commit. But if it is later than them all, a clock may be wrong.
        may_be_misdated = is_same_file and head is not None and edit.is_after(head.made_at)
        for match in chain.from_iterable(version.written_by(edit) for version in versions):
            origin = origins.get(match.number)
            is_after_commit = origin is not None and edit.is_after(origin.committed_at)
            if is_after_commit and not may_be_misdated:
                continue
            if is_same_file or match.support >= MIN_SUPPORT_ELSEWHERE:
                claims[match.number].append(Claim(edit, match, is_same_file, is_after_commit))
    return [
        Authorship(
            number=number,
            is_blank=not file.lines[number - 1].strip(),
            origin=origins.get(number),
            claim=max(claims[number], key=Claim.strength, default=None),
        )
        for number in numbers
    ]


def _versions(file: WorkingFile, numbers: range, origins: dict[int, Origin]) -> list[Version]:
    """Gives the file as it was when each line was committed, since its neighbours then are the ones in its edit."""
    by_commit: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for number, origin in origins.items():
        by_commit[origin.sha, origin.file][origin.number] = number
    read = file.repository.committed_lines
    versions = [Version(read(name, sha), read(name, f"{sha}^"), asked) for (sha, name), asked in by_commit.items()]
    if uncommitted := {number: number for number in numbers if number not in origins}:
        versions.append(Version(file.lines, read(file.path), uncommitted))
    return versions


def _origins(file: WorkingFile, numbers: range) -> dict[int, Origin]:
    """Blames HEAD's version of the file, and carries the answers over to the lines that are unchanged since."""
    committed = [line.strip() for line in file.repository.committed_lines(file.path)]
    working = [line.strip() for line in file.lines]
    unchanged = hunks.unchanged_places(committed, working)
    in_head = {number: unchanged[number - 1] + 1 for number in numbers if number - 1 in unchanged}
    if not in_head:
        return {}
    origins = file.repository.origins(file.path, min(in_head.values()), max(in_head.values()))
    return {number: origins[old_number] for number, old_number in in_head.items() if old_number in origins}
