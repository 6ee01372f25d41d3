"""A packed file: a row of zstd frames that stand alone, each followed by a label. docs/format.md describes it.

A label says where its frame starts, so a reader walks back from the file's end, only as far as it needs to.
"""

import io
import os
import struct
from bisect import bisect_left
from contextlib import suppress
from enum import Enum
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import zstandard

from conversations.truth import sealing

FRAME_BYTES = 4 << 20  # A larger one packs a little better, but is slower to read from, and more to lose.
SALVAGE_STEP = 256  # What zstd has decoded of the piece in which it meets damage is lost.

# All three are skippable frames, which `zstd` passes over: a magic number, a length, and that many bytes.
SKIPPABLE = struct.Struct("<II")
OPENING_MAGIC = 0x184D2A5A
LABEL_MAGIC = 0x184D2A5B
SEALED_MAGIC = 0x184D2A5C
LABEL_FIELDS = struct.Struct("<QIII")
CRC = struct.Struct("<I")
LABEL_START = SKIPPABLE.pack(LABEL_MAGIC, LABEL_FIELDS.size + CRC.size)
LABEL_BYTES = len(LABEL_START) + LABEL_FIELDS.size + CRC.size


class Form(Enum):
    """How a file is stored. The value is what it starts with."""

    PLAIN = b""
    PACKED = SKIPPABLE.pack(OPENING_MAGIC, 16) + b"threadark packed"
    SEALED = SKIPPABLE.pack(OPENING_MAGIC, 16) + b"threadark sealed"


OPENING_BYTES = len(Form.PACKED.value)
FORMS_BY_OPENING = {form.value: form for form in (Form.PACKED, Form.SEALED)}


class Label(NamedTuple):
    offset: int  # of the frame's plain bytes in the plain file
    size: int
    stored_size: int
    stored_crc: int  # It tells damage from a wrong key.


class Frame(NamedTuple):
    offset: int
    size: int
    start: int  # in the stored file
    end: int  # with its label
    crc: int | None  # None if its label is damaged, or has not been written


def encode(data: bytes, offset: int, level: int, cipher: sealing.Cipher | None) -> bytes:
    """Makes one frame and its label."""
    frame = zstandard.ZstdCompressor(level=level, write_checksum=True).compress(data)
    if cipher:
        sealed = cipher.seal(frame)
        frame = SKIPPABLE.pack(SEALED_MAGIC, len(sealed)) + sealed
    fields = LABEL_FIELDS.pack(*Label(offset, len(data), len(frame), crc32(frame)))
    return b"".join([frame, LABEL_START, fields, CRC.pack(crc32(fields))])


def form_of(descriptor: int, path: Path) -> Form:
    opening = os.pread(descriptor, OPENING_BYTES, 0)
    if opening in FORMS_BY_OPENING:
        return FORMS_BY_OPENING[opening]
    if opening.startswith(b'{"crc":"') or path.suffix != ".jsonl":
        return Form.PLAIN
    # The start of a log is damaged. JSON cannot hold a label, so if there is one, the rest can still be read.
    end = _last_label_end(descriptor, os.fstat(descriptor).st_size)
    if label := _label_before(descriptor, end):
        magic = os.pread(descriptor, CRC.size, max(0, end - LABEL_BYTES - label.stored_size))
        return Form.SEALED if magic == CRC.pack(SEALED_MAGIC) else Form.PACKED
    return Form.PLAIN


def _label_before(descriptor: int, end: int) -> Label | None:
    data = os.pread(descriptor, LABEL_BYTES, end - LABEL_BYTES) if end >= LABEL_BYTES else b""
    fields = data[len(LABEL_START) : -CRC.size]
    if len(data) == LABEL_BYTES and data == LABEL_START + fields + CRC.pack(crc32(fields)):
        return Label(*LABEL_FIELDS.unpack(fields))
    return None


def _last_label_end(descriptor: int, end: int) -> int:
    """Finds the last intact label before `end`. Without one, the frames start after the opening."""
    while end > OPENING_BYTES and not _label_before(descriptor, end):
        start = max(0, end - 1 - FRAME_BYTES)
        block = os.pread(descriptor, end - 1 - start, start)
        found = block.rfind(LABEL_START, 0, max(0, len(block) - LABEL_BYTES + len(LABEL_START)))
        if found < 0 and not start:
            return OPENING_BYTES
        end = start + max(found, 0) + LABEL_BYTES
    return max(end, OPENING_BYTES)


class PackedFile(io.RawIOBase):
    """The plain bytes of a packed or sealed file, as it was when it was opened.

    A damaged frame gives what can still be decoded, and then zeros, so every other line keeps its offset.
    """

    def __init__(self, file: io.RawIOBase, path: Path, form: Form) -> None:
        self.file = file
        self.descriptor = file.fileno()
        self.path = path
        self.form = form
        self.position = 0
        self.damaged: set[Frame] = set()  # those that have been read so far
        self.frames: list[Frame] = []  # the last first, as far as they have been needed
        self.content = lru_cache(maxsize=2)(self._content)
        self.stored_size = os.fstat(self.descriptor).st_size
        labelled_end = _last_label_end(self.descriptor, self.stored_size)
        self.size = self._plain_end(labelled_end)
        if labelled_end < self.stored_size:  # An append was torn, or the file was cut short.
            size = len(self._salvage(self._stored(labelled_end, self.stored_size)))
            self.frames.append(Frame(self.size, size, labelled_end, self.stored_size, None))
            self.size += size

    @cached_property
    def cipher(self) -> sealing.Cipher:
        return sealing.cipher(self.path)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self.content.cache_clear()
        self.file.close()
        super().close()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: self.size}[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        if self.position >= self.size:
            return 0
        frame = self.frame_at(self.position)
        start = self.position - frame.offset
        piece = memoryview(self.content(frame))[start : start + len(buffer)]
        buffer[: len(piece)] = piece
        self.position += len(piece)
        return len(piece)

    def frame_at(self, offset: int) -> Frame:
        while not self.frames or self.frames[-1].offset > offset:
            self.frames.append(self._earlier_frame())
        return self.frames[bisect_left(self.frames, -offset, key=lambda frame: -frame.offset)]

    def frame_count(self) -> int:
        if self.size:
            self.frame_at(0)
        return len(self.frames)

    def stored_bytes(self, frame: Frame) -> bytes:
        return self._stored(frame.start, frame.end)

    def _stored(self, start: int, end: int) -> bytes:
        return os.pread(self.descriptor, max(0, end - start), start)

    def _plain_end(self, label_end: int) -> int:
        label = _label_before(self.descriptor, label_end)
        return label.offset + label.size if label else 0

    def _earlier_frame(self) -> Frame:
        end = self.frames[-1].start if self.frames else self.stored_size
        plain_end = self.frames[-1].offset if self.frames else self.size
        label = _label_before(self.descriptor, end)
        if label and label.offset + label.size == plain_end:
            start = max(0, end - LABEL_BYTES - label.stored_size)
            return Frame(label.offset, label.size, start, end, label.stored_crc)
        # Whatever lies between two intact labels stands for the plain bytes between theirs.
        start = _last_label_end(self.descriptor, end)
        while self._plain_end(start) >= plain_end > 0:
            start = _last_label_end(self.descriptor, start - 1)
        offset = self._plain_end(start)
        return Frame(offset, plain_end - offset, start, end, None)

    def _content(self, frame: Frame) -> bytes:
        stored = self._stored(frame.start, frame.end - LABEL_BYTES)
        if crc32(stored) == frame.crc:
            try:
                return zstandard.decompress(self._unsealed(stored))
            except ValueError as error:
                raise sealing.LockedError(
                    f"{self.path} is sound, but was encrypted with another key. Nothing was changed."
                ) from error
        if frame.crc is not None or frame.end < self.stored_size:  # A torn append is no damage.
            self.damaged.add(frame)
        found = self._salvage(self.stored_bytes(frame))[: frame.size]
        # The line end keeps the next frame's first line apart from the damage.
        return found if len(found) == frame.size else found.ljust(frame.size - 1, b"\0") + b"\n"

    def _unsealed(self, stored: bytes) -> bytes:
        if self.form is Form.PACKED:
            return stored
        length = int.from_bytes(stored[CRC.size : SKIPPABLE.size], "little")
        return self.cipher.unseal(stored[SKIPPABLE.size : SKIPPABLE.size + length])

    def _salvage(self, stored: bytes) -> bytes:
        """Decodes a frame up to its damage. Lines and blobs have checksums of their own, to say what is right."""
        pieces = []
        decoder = zstandard.ZstdDecompressor().decompressobj()
        with suppress(ValueError, zstandard.ZstdError):
            frame = self._unsealed(stored)
            # With its checksum, zstd would withhold a last block that has one wrong byte.
            end = len(frame) - LABEL_BYTES - CRC.size
            cuts = sorted({*range(0, len(frame), SALVAGE_STEP), max(0, end), len(frame)})
            for start, stop in pairwise(cuts):
                pieces.append(decoder.decompress(frame[start:stop]))
        return b"".join(pieces)
