"""Cuts a provider's parts into records, a piece at a time."""

import io
import json
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

import orjson

from conversations.provider import Document, LineFile, Part, Rows, WholeFile
from conversations.truth import images
from conversations.truth.lines import MAX_INLINE_BYTES, Content
from conversations.truth.store import CHUNK_BYTES, Truth

EDGE_BYTES = 4096
MAX_HELD_BYTES = 128 << 20  # A longer record goes straight to a blob, images and all.
FORMS = {LineFile: "lines", WholeFile: "file", Rows: "rows", Document: "document"}


class LineReader:
    """Reads a file's lines, remembering its two edges as they were read: by those, a later pass knows an append."""

    def __init__(self, file: BinaryIO, truth: Truth, head: bytes = b"", tail: bytes = b"") -> None:
        self.file = file
        self.truth = truth
        self.head = head
        self.latest = deque([tail], maxlen=EDGE_BYTES + 1)  # Every line is a byte at least, so these hold the tail.
        self.open_bytes = 0  # the length of a last line that has no line end yet

    def __iter__(self) -> Iterator[Content]:
        while line := self._read(MAX_INLINE_BYTES + 2):
            content = Content(*_split_end(line))
            if len(content.inline) > MAX_INLINE_BYTES:
                _fill(content, self._rest_of(line, content), self.truth)
            yield content
            if not content.end:
                # The file may be growing, and the rest of this line must not pass for the next one.
                self.open_bytes = content.size
                return

    def _read(self, limit: int) -> bytes:
        data = self.file.readline(limit)
        if len(self.head) < EDGE_BYTES:
            self.head += data[: EDGE_BYTES - len(self.head)]
        if len(data) >= EDGE_BYTES:
            self.latest.clear()
        self.latest.append(data)
        return data

    @property
    def tail(self) -> bytes:
        return b"".join(self.latest)[-EDGE_BYTES:]

    def _rest_of(self, chunk: bytes, content: Content) -> Iterator[bytes]:
        while not chunk.endswith(b"\n") and (more := self._read(CHUNK_BYTES)):
            yield chunk[:-1]
            chunk = chunk[-1:] + more  # The byte held back may be half of a CRLF.
        chunk, content.end = _split_end(chunk)
        yield chunk


def _split_end(line: bytes) -> tuple[bytes, bytes]:
    if line.endswith(b"\r\n"):
        return line[:-2], b"\r\n"
    return (line[:-1], b"\n") if line.endswith(b"\n") else (line, b"")


def records(part: Part, truth: Truth) -> Iterator[Content]:
    if isinstance(part, LineFile):
        with part.open() as file:
            yield from LineReader(file, truth)
    elif isinstance(part, WholeFile):
        with part.open() as file:
            yield _content(file.read(MAX_INLINE_BYTES + 1), truth, rest=iter(lambda: file.read(CHUNK_BYTES), b""))
    else:
        taken: set[str] = set()
        for key, value in part.rows() if isinstance(part, Rows) else _members(part):
            key = plain(key)
            while key in taken:
                key += "+"
            taken.add(key)
            yield _content(_dumps(value), truth, key=key)


def _content(data: bytes, truth: Truth, key: str | None = None, rest: Iterator[bytes] | None = None) -> Content:
    if len(data) <= MAX_INLINE_BYTES:
        return Content(data, key=key)
    content = Content(key=key)
    _fill(content, chain([data], rest or ()), truth)
    return content


def _fill(content: Content, chunks: Iterator[bytes], truth: Truth) -> None:
    """Puts a long record in a blob, unless it has images: the writer stores each of those apart."""
    head = _first(MAX_INLINE_BYTES, chunks)
    if images.spans(head):
        head += _first(MAX_HELD_BYTES - len(head), chunks)
        if len(head) <= MAX_HELD_BYTES:
            content.inline = head
            return
    content.inline = b""
    content.blob, content.blob_size = truth.store_blob(chain([head], chunks))


def _first(size: int, chunks: Iterator[bytes]) -> bytes:
    """Takes chunks until they hold more than `size` bytes, or run out."""
    taken = io.BytesIO()
    while taken.tell() <= size and (chunk := next(chunks, None)) is not None:
        taken.write(chunk)
    return taken.getvalue()


def _members(document: Document) -> Iterator[tuple[str, Any]]:
    members = document.value if document.split is None else document.value.get(document.split)
    if not isinstance(members, dict | list):
        yield "", document.value
        return
    empty = type(members)()
    yield "", empty if document.split is None else document.value | {document.split: empty}
    if isinstance(members, dict):
        yield from members.items()
        return
    for position, member in enumerate(members, 1):
        key = member.get(document.key) if isinstance(member, dict) else None
        yield str(position if key is None else key), member


def _dumps(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # half a surrogate pair, or a huge integer
        return json.dumps(value, separators=(",", ":")).encode()


def plain(text: object) -> str:
    """A name or a path as valid Unicode, whatever bytes it was made from."""
    return str(text).encode(errors="backslashreplace").decode()
