"""Recovers the lines that hold a log together. Without its header or a part's line, every record would be orphaned."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from conversations.truth import lines
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth, source_of, thread_id

MAX_STRUCTURE_BYTES = 1024
STRUCTURE = ("thread", "shared", "part", "keep", "move", "machine", "commit")
RECORD = re.compile(rb',"part":\d+,"slot":\d+,"(data|text|base64|blob|images|key|end)"|,"type":"entry","id"')
LINE_START = re.compile(rb'{"crc":"\w{8}","n":')
NAME = re.compile(rb"[\w-]{1,200}")


def intact_lines(file: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Gives each line that its checksum vouches for, with its offset."""
    offset = 0
    damage = b""  # since the last intact line: a byte that became a line end splits one line in two
    for line in file:
        if lines.is_intact(line):
            yield from _recovered(damage, offset - len(damage))
            yield offset, line
            damage = b""
        elif len(damage) > MAX_STRUCTURE_BYTES or LINE_START.match(line):
            yield from _recovered(damage, offset - len(damage))
            damage = line
        else:
            damage += line
        offset += len(line)
    yield from _recovered(damage, offset - len(damage))


def _recovered(damage: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """A damaged line end joins a line to the next, and leaves both of them whole."""
    starts = sorted({0, *(match.start() for match in LINE_START.finditer(damage))})
    for start, end in zip(starts, [*starts[1:], len(damage)], strict=True):
        piece = damage[start:end]
        if lines.is_intact(ended := piece[:-1] + b"\n") or lines.is_intact(ended := piece + b"\n"):
            yield offset + start, ended
        elif corrected := _corrected(piece):
            yield offset + start, corrected


def _corrected(line: bytes) -> bytes | None:
    """Finds the one changed byte of a structural line, which is short enough for its checksum to leave no doubt."""
    if len(line) > MAX_STRUCTURE_BYTES or RECORD.search(line):
        return None
    for position in range(len(line)):
        before = line[:position]
        after = line[position + 1 :]
        for byte in range(256):
            if lines.is_intact(candidate := b"%b%c%b" % (before, byte, after)):
                return candidate if lines.decode_fields(candidate).get("type") in STRUCTURE else None
    return None


def header_for(name: str, text: bytes) -> lines.Fields | None:
    """Looks in some of a log's text for the session id whose hash is the log's name."""
    source = source_of(name)
    for word in dict.fromkeys(NAME.findall(text)):
        if thread_id(source, word.decode()) == Path(name).stem:
            kind = "shared" if name.startswith("shared/") else "thread"
            return {"type": kind, "source": source, "session_id": word.decode(), "parent": None, "scoped": False}
    return None


def part_for(name: str, truth: Truth) -> lines.Fields | None:
    """Models a log's first part on that of another log of the same source. Where its file was is not known."""
    kind_and_source = "/".join(name.split("/")[:2]) + "/"
    for other, _ in truth.logs():
        if other.startswith(kind_and_source):
            with LogReader(truth, other) as log:
                part = log.layout().parts.get(2)
            if part:
                return {"type": "part", "name": part.name, "form": part.form, "root": "", "path": "", "revision": 1}
    return None
