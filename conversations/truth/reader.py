"""Reads one log, up to its last commit. Readers take no lock."""

import io
import os
import re
from collections.abc import Iterator
from typing import BinaryIO

from conversations.lib.errors import ArchiveError
from conversations.truth import lengths, lines
from conversations.truth.layout import LOST, Layout, Part, Place
from conversations.truth.store import REPAIR, Truth

BLOCK_BYTES = 1 << 16
MAX_COMMIT_BYTES = 256
# The whole of a commit line, with one of its halves unharmed.
COMMIT_SHAPED = re.compile(rb'(?:"type":"commit".{71,73}|Z","modified":"[^"]{24}"}.{1,2})\Z', re.DOTALL)


class LogReader:
    """A log that does not exist yet reads as an empty one."""

    def __init__(self, truth: Truth, name: str) -> None:
        self.truth = truth
        self.name = name
        self.path = truth.folder / name
        self.file: BinaryIO
        try:
            self.file = truth.open_log(name)
        except FileNotFoundError:
            self.file = io.BytesIO()
        self.committed = self._find_last_commit()

    def __enter__(self) -> "LogReader":
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def _find_last_commit(self) -> int:
        end = self.file.seek(0, os.SEEK_END)
        self.file.seek(max(0, end - MAX_COMMIT_BYTES))
        last = self.file.read(end - self.file.tell())
        # A commit is written only once its lines are on disk, so a damaged one still vouches for them.
        if COMMIT_SHAPED.search(last) and not lines.is_intact(self._last_line(end, last)):
            return end
        while end > 0:
            start = self.file.seek(max(0, end - BLOCK_BYTES))
            block = self.file.read(end - start)
            found = len(block)
            while (found := block.rfind(b',"type":"commit",', 0, found)) >= 0:
                line_start = block.rfind(b"\n", 0, found) + 1
                line_end = block.find(b"\n", found) + 1
                line = block[line_start:line_end]
                # The search for a line end is bounded by the block, so a line start at 0 may be a record's middle.
                if line_start and lines.is_intact(line) and lines.decode_fields(line).get("type") == "commit":
                    return start + line_end
            end = start + MAX_COMMIT_BYTES if start else 0
        return 0

    def _last_line(self, end: int, block: bytes) -> bytes:
        while b"\n" not in block[:-1] and len(block) < end:
            start = self.file.seek(max(0, end - 8 * len(block)))
            block = self.file.read(end - start)
        return block[block.rfind(b"\n", 0, -1) + 1 :]

    def line_count(self) -> int:
        """The number of the last committed line."""
        last = self._last_line(self.committed, self._end_of_committed())
        return int(lines.decode_fields(last)["n"]) if lines.is_intact(last) else self.layout().lines

    def _end_of_committed(self) -> bytes:
        start = self.file.seek(max(0, self.committed - MAX_COMMIT_BYTES))
        return self.file.read(self.committed - start)

    def is_short(self) -> bool:
        """Whether the log has lost its end, or is gone."""
        had = lengths.of(self.truth, self.name).lines
        if self.line_count() >= had:
            return False
        # Readers take no lock, so an append may have been committed and noted since this one was opened.
        with LogReader(self.truth, self.name) as latest:
            return latest.line_count() < had

    def layout(self, known: Layout | None = None) -> Layout:
        """Brings `known` up to date, or reads the log from its start."""
        layout = known or Layout()
        self.file.seek(layout.size)
        while layout.size < self.committed and (line := self.file.readline()):
            if lines.is_intact(line):
                layout.apply(lines.decode_fields(line), len(line))
            else:
                is_commit = len(line) < MAX_COMMIT_BYTES and COMMIT_SHAPED.search(line)
                layout.pass_damage(line, may_be_record=not is_commit)
        return layout

    def entries(self) -> Iterator[lines.Fields]:
        """Yields the entries of a journal file."""
        self.file.seek(0)
        for line in io.BytesIO(self.file.read(self.committed)):
            if lines.is_intact(line) and (fields := lines.decode_fields(line)).get("type") == "entry":
                yield fields

    def content(self, place: Place) -> lines.Content | None:
        """Returns a record's bytes, or None if its line is damaged."""
        if place.offset == LOST:
            return None
        self.file.seek(place.offset)
        line = self.file.readline()
        return lines.decode_content(line) if lines.is_intact(line) else None

    def contents(self, part: Part) -> Iterator[lines.Content]:
        """Every record of a part, or an error: never a silently shortened list."""
        for slot, place in part.places():
            content = self.content(place)
            if content is None:
                raise ArchiveError(f"Record {slot} of {part.name} is damaged in {self.path}. {REPAIR}")
            yield content
