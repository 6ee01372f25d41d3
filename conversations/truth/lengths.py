"""How far each log had got. A log that is cut after a commit looks whole, and only this can tell that it is not.

The notes are appended to one file and never synced. Each follows the commit that it describes and has its own
checksum, so one that is lost or garbled can only make a log seem to have been shorter: it raises no false alarm.
"""

import os
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import orjson

from conversations.truth import disk, lines
from conversations.truth.store import Truth

LOG_NAME = re.compile(r"(?:threads|shared|journal)/.+\.jsonl")
SPARE_NOTES = 1000


class Length(NamedTuple):
    lines: int = 0
    size: int = 0  # Only a hint that the log is as it was: a scrub or a repair keeps the lines, but not the bytes.


@dataclass
class _Notes:
    """The file as far as this process has read it."""

    lengths: dict[str, Length] = field(default_factory=dict)
    count: int = 0
    garbled: int = 0
    offset: int = 0
    last: bytes = b""
    checksum: int = 0  # of all the bytes before `offset`

    def take(self, line: bytes) -> None:
        self.count += 1
        self.offset += len(line)
        self.last = line
        self.checksum = zlib.crc32(line, self.checksum)
        if not lines.is_intact(line):
            self.garbled += 1
            return
        fields = orjson.loads(line)
        if fields["lines"] >= self.lengths.get(fields["log"], Length()).lines:
            self.lengths[fields["log"]] = Length(fields["lines"], fields["size"])


_reading = Lock()


def path(truth: Truth) -> Path:
    return truth.folder.parent / "state" / "log-lengths.jsonl"


def of(truth: Truth, name: str) -> Length:
    return _read(truth).lengths.get(name, Length())


def of_all(truth: Truth) -> dict[str, Length]:
    return dict(_read(truth).lengths)


def is_garbled(truth: Truth) -> bool:
    notes = _read(truth)
    # A server has read the earlier notes long ago, and would otherwise never see damage to them.
    with suppress(OSError), _reading:
        if zlib.crc32(path(truth).read_bytes()[: notes.offset]) != notes.checksum:
            _notes_in.cache_clear()
    return bool(_read(truth).garbled)


def note(truth: Truth, name: str, length: Length) -> None:
    known = of(truth, name)
    if length == known or length.lines < known.lines or not LOG_NAME.fullmatch(name):
        return
    if 0 < length.size == known.size:
        return  # The log has not grown. It only seems to have more lines, because damage has added line ends.
    # The log is safe already, so a note that cannot be written must not fail the command.
    with suppress(OSError):
        descriptor = os.open(path(truth), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, _line(name, length))
        finally:
            os.close(descriptor)


def is_untidy(truth: Truth) -> bool:
    notes = _read(truth)
    return bool(notes.garbled) or notes.count > 2 * len(notes.lengths) + SPARE_NOTES


def tidy(truth: Truth, is_gone_for_good: Callable[[str], bool]) -> None:
    """Leaves one note for each log that should exist. The caller holds the capture lock."""
    kept = [_line(name, length) for name, length in of_all(truth).items() if not is_gone_for_good(name)]
    if len(kept) < _read(truth).count:
        disk.write_atomically(path(truth), b"".join(kept))


def _line(name: str, length: Length) -> bytes:
    return lines.encode({"log": name, "lines": length.lines, "size": length.size})


@lru_cache(maxsize=4)
def _notes_in(file: Path, inode: int) -> _Notes:
    return _Notes()


def _read(truth: Truth) -> _Notes:
    """Reads only what has been appended since the last call, because every append to a log asks."""
    try:
        with _reading, path(truth).open("rb") as file:
            inode = os.fstat(file.fileno()).st_ino
            notes = _notes_in(path(truth), inode)
            file.seek(notes.offset - len(notes.last))
            if file.read(len(notes.last)) != notes.last:
                _notes_in.cache_clear()
                notes = _notes_in(path(truth), inode)
                file.seek(0)
            for line in file:
                if line.endswith(b"\n"):  # Otherwise it is being written.
                    notes.take(line)
            return notes
    except OSError:
        return _Notes()
