"""Reads the text of a tool call as changes to files, in the forms that harnesses use."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property

MIN_TELLING_CHARACTERS = 10
MAX_ALIGNED_LINES = 2000  # Aligning two texts takes quadratic time.

PATCH_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: *(\S.*)$", re.MULTILINE)
PATCH_MOVE = re.compile(r"^\*\*\* Move to: *(\S.*)$", re.MULTILINE)
DIFF_FILE = re.compile(r"^--- .*\n\+\+\+ (?:b/)?([^\t\n]+).*$", re.MULTILINE)
HUNK_START = re.compile(r"^@@.*\n", re.MULTILINE)
SEARCH_AND_REPLACE = re.compile(
    r"[<-]{5,9} SEARCH\n((?:(?! SEARCH\n).)*?)^={5,9}\n(.*?)(?:^[>+]{5,9} REPLACE|\Z)", re.S | re.M
)
REPLACES_ALL = re.compile(r"^replace_?all: true$", re.MULTILINE | re.IGNORECASE)
CONTENT_ARGUMENT = re.compile(
    r"^(?:contents?|(?:file|new|insert)_?(?:text|content|source|str|string)|code(?:_?edit|_?content)?|text): ",
    re.MULTILINE | re.IGNORECASE,
)


def line_key(line: str) -> str:
    """Spells a line without what a formatter may change: spaces, the kind of quotes, and a last comma or semicolon."""
    return "".join(line.split()).replace("'", '"').rstrip(",;")


def line_keys(lines: Iterable[str]) -> list[str]:
    """Blank lines are left out."""
    return [key for key in map(line_key, lines) if key]


def is_telling(key: str) -> bool:
    """Tells whether a line says enough to be recognised without its neighbours."""
    return len(key) >= MIN_TELLING_CHARACTERS and any(map(str.isalnum, key))


def unchanged_places(before: list[str], after: list[str]) -> dict[int, int]:
    """Gives the place in `before` of each line of `after` that was already there."""
    head = _common_start(before, after)
    tail = _common_start(before[head:][::-1], after[head:][::-1])
    places = {place: place for place in range(head)}
    places |= {len(after) - step: len(before) - step for step in range(1, tail + 1)}
    middle = _aligned(before[head : len(before) - tail], after[head : len(after) - tail])
    return places | {head + new: head + old for new, old in middle.items()}


def _common_start(before: list[str], after: list[str]) -> int:
    differences = (place for place, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    return next(differences, min(len(before), len(after)))


def _aligned(before: list[str], after: list[str]) -> dict[int, int]:
    if not (before and after) or len(before) * len(after) > MAX_ALIGNED_LINES**2:
        places = {line: place for place, line in enumerate(before)}
        return {place: places[line] for place, line in enumerate(after) if line in places}
    blocks = SequenceMatcher(None, before, after).get_matching_blocks()
    return {block.b + step: block.a + step for block in blocks for step in range(block.size)}


@dataclass
class Hunk:
    """A stretch of a file before a change and after it, as line keys."""

    before: list[str]
    after: list[str]
    may_cut_lines: bool = False  # A replacement may begin and end in the middle of a line.
    is_everywhere: bool = False  # Every occurrence was replaced.

    @classmethod
    def between(cls, before: str, after: str) -> "Hunk":
        return cls(line_keys(before.split("\n")), line_keys(after.split("\n")))

    @cached_property
    def _unchanged(self) -> dict[int, int]:
        return unchanged_places(self.before, self.after)

    def added_places(self) -> list[int]:
        """A replacement repeats the lines around its change, and those are not its work."""
        return [place for place in range(len(self.after)) if place not in self._unchanged]

    def added(self) -> set[str]:
        return {self.after[place] for place in self.added_places()}

    def removed(self) -> set[str]:
        kept = set(self._unchanged.values())
        return {line for place, line in enumerate(self.before) if place not in kept}


def is_patch(text: str) -> bool:
    return bool(PATCH_FILE.search(text) or DIFF_FILE.search(text.partition("\n@@")[0]))


def in_patch(text: str) -> Iterator[tuple[str, list[Hunk]]]:
    """Yields each file of a `*** Begin Patch` patch or of a unified diff, with its hunks."""
    header = PATCH_FILE if "*** Begin Patch" in text else DIFF_FILE
    _, *pieces = header.split(text)
    for path, body in zip(pieces[::2], pieces[1::2], strict=True):
        moved = PATCH_MOVE.search(body)
        stretches = HUNK_START.split(body.partition("\n*** End Patch")[0])
        yield (moved[1] if moved else path).strip(), [_signed(stretch) for stretch in stretches]


def in_replacement(text: str) -> list[Hunk]:
    """Reads replacements, which the index keeps as diffs, and SEARCH/REPLACE blocks."""
    if stretches := HUNK_START.split(text)[1:]:
        is_everywhere = bool(REPLACES_ALL.search(text))
        return [replace(_signed(stretch), may_cut_lines=True, is_everywhere=is_everywhere) for stretch in stretches]
    return [Hunk.between(before, after) for before, after in SEARCH_AND_REPLACE.findall(text)]


def content_of(text: str) -> str | None:
    """Finds the new text among a call's arguments. Any arguments after it come along, and match no line of a file."""
    argument = CONTENT_ARGUMENT.search(text)
    if argument is None or " SEARCH\n" in text[: argument.start()]:
        return None
    return text[argument.end() :]


def _signed(stretch: str) -> Hunk:
    lines = stretch.split("\n")
    before = line_keys(line[1:] for line in lines if line.startswith((" ", "-")))
    after = line_keys(line[1:] for line in lines if line.startswith((" ", "+")))
    return Hunk(before, after)
