"""The one way to the bytes of a log, a blob or a file that was set aside, whether it is plain, packed or sealed.

A file keeps its name in every form, and is known by its first bytes. Sizes and offsets are always those of its plain
bytes. How a file is written is decided by the manifest of the archive or generation that it is written in.
"""

import hashlib
import io
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from conversations.lib.errors import ArchiveError, WriteError
from conversations.truth import disk, frames, manifest, sealing
from conversations.truth.frames import FRAME_BYTES, Form, PackedFile

BUFFER_BYTES = 1 << 16
CHUNK_BYTES = 1 << 20
QUICK_LEVEL = 3  # for what someone is waiting for
THOROUGH_LEVEL = 12
# A sealed file may have this many frames, and one more for each so many bytes, before they are joined.
SPARE_FRAMES = 32
BYTES_PER_SPARE_FRAME = 64 << 10
FRAMES_SUFFIX = ".frames"
SET_ASIDE = "set-aside"


class DamagedFramesError(ArchiveError):
    """A file cannot be converted without losing what is left of its damaged frames."""


def open_file(path: Path) -> BinaryIO:
    file = io.FileIO(path)
    try:
        form = frames.form_of(file.fileno(), path)
        return io.BufferedReader(file if form is Form.PLAIN else PackedFile(file, path, form), BUFFER_BYTES)
    except BaseException:
        file.close()
        raise


def packing_of(file: BinaryIO) -> PackedFile | None:
    """Gives the frames behind a file that `open_file` opened, unless it is plain."""
    raw = getattr(file, "raw", None)
    return raw if isinstance(raw, PackedFile) else None


def form_of(file: Path | BinaryIO) -> Form:
    """It needs no key. A file that does not exist is plain."""
    if not isinstance(file, Path):
        packing = packing_of(file)
        return packing.form if packing else Form.PLAIN
    try:
        with io.FileIO(file) as opened:
            return frames.form_of(opened.fileno(), file)
    except FileNotFoundError:
        return Form.PLAIN


def damaged_frames(file: BinaryIO) -> list[frames.Frame]:
    """Lists those that have been met so far in reading the file."""
    packing = packing_of(file)
    return sorted(packing.damaged, key=lambda frame: frame.start) if packing else []


def has_damaged_frames(path: Path) -> bool:
    with open_file(path) as file:
        if packing_of(file):
            deque(chunks(file), maxlen=0)
        return bool(damaged_frames(file))


def size(path: Path) -> int:
    with open_file(path) as file:
        return file.seek(0, os.SEEK_END)


def is_compact(path: Path) -> bool:
    """Tells whether packing the file afresh would gain little. Each append to a packed file adds small frames."""
    with open_file(path) as file:
        if packing := packing_of(file):
            return packing.frame_count() <= 2 * (packing.size // FRAME_BYTES) + 1
        return not file.read(1)


def read_bytes(path: Path) -> bytes:
    with open_file(path) as file:
        return file.read()


def chunks(file: BinaryIO, start: int = 0, end: int | None = None) -> Iterator[bytes]:
    left = (file.seek(0, os.SEEK_END) if end is None else end) - start
    file.seek(start)
    while left > 0 and (chunk := file.read(min(left, CHUNK_BYTES))):
        left -= len(chunk)
        yield chunk


def form_for(folder: Path, like: Form = Form.PLAIN) -> Form:
    """Gives the form nearest to `like` that a file may be written in here."""
    truth_folder = manifest.truth_folder_of(folder)
    if truth_folder is None:
        return like
    found = manifest.read_or_infer(truth_folder)
    if found.is_encrypted:
        return Form.SEALED
    return Form.PLAIN if like is Form.PLAIN or found.version < manifest.PACKED else Form.PACKED


def _cipher(path: Path, form: Form) -> sealing.Cipher | None:
    return sealing.cipher(path) if form is Form.SEALED else None


class Draft:
    """A stored file that appears under its name whole, or not at all. `size` is how much it has been given."""

    def __init__(self, folder: Path, like: Form = Form.PLAIN, level: int = QUICK_LEVEL) -> None:
        self.form = form_for(folder, like)
        self.cipher = _cipher(folder, self.form)
        self.level = level
        self.file = disk.Draft(folder)
        self.path = self.file.path
        self.waiting = bytearray()
        self.size = 0

    def __enter__(self) -> "Draft":
        return self

    def __exit__(self, *_: object) -> None:
        self.file.__exit__()

    def write(self, data: bytes) -> None:
        self.waiting += data
        self.size += len(data)
        while len(self.waiting) >= FRAME_BYTES:
            # Cut at a line end, so that damage to one frame costs no line of another.
            self._write_frame(self.waiting.rfind(b"\n", 0, FRAME_BYTES) + 1 or FRAME_BYTES)

    def flush(self) -> None:
        if self.waiting:
            self._write_frame(len(self.waiting))

    def publish(self, target: Path) -> None:
        self.flush()
        self.file.publish(target)

    def _write_frame(self, length: int) -> None:
        offset = self.size - len(self.waiting)
        data = bytes(self.waiting[:length])
        if self.form is Form.PLAIN and not offset and self.waiting.startswith(tuple(frames.FORMS_BY_OPENING)):
            # A record that is itself a packed file would be read back unpacked, unless it is packed once more.
            self.form = Form.PACKED
        del self.waiting[:length]
        self.file.write(_encoded(data, offset, self.form, self.level, self.cipher))


def _encoded(data: bytes, offset: int, form: Form, level: int, cipher: sealing.Cipher | None) -> bytes:
    if form is Form.PLAIN:
        return data
    return (b"" if offset else form.value) + frames.encode(data, offset, level, cipher)


def write_atomically(target: Path, data: bytes) -> None:
    """Replaces a file with one in the same form."""
    with Draft(target.parent, form_of(target)) as draft:
        draft.write(data)
        draft.publish(target)


class Appender:
    """Adds to the end of a file that has `size` bytes, and no more. Each write is a frame, so it should end a line."""

    def __init__(self, path: Path, size: int) -> None:
        found = form_of(path) if size else Form.PLAIN
        self.form = form_for(path.parent, found)
        if size and self.form is not found:  # The archive is on its way into encryption, or out of it.
            convert(path, self.form)
        self.cipher = _cipher(path, self.form)
        self.size = size
        self.descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self.stored_start = os.fstat(self.descriptor).st_size

    def write(self, data: bytes) -> None:
        if data:
            disk.write_all(self.descriptor, _encoded(data, self.size, self.form, QUICK_LEVEL, self.cipher))
            self.size += len(data)

    def take_back(self) -> None:
        os.ftruncate(self.descriptor, self.stored_start)

    def close(self) -> None:
        os.close(self.descriptor)


def convert(path: Path, like: Form = Form.PLAIN, *, level: int = QUICK_LEVEL, even_if_same: bool = False) -> bool:
    """Stores a file in the form nearest to `like`, in one step. Returns False if it was in that form already.

    The caller keeps its writers out. The new file is read back before it takes the old one's place, and its time.
    """
    if form_of(path) is form_for(path.parent, like) and not even_if_same:
        return False
    if form_of(path) is not Form.PLAIN:
        level = THOROUGH_LEVEL  # It may have been compacted, and must not grow again.
    with open_file(path) as file, Draft(path.parent, like, level) as draft:
        digest = hashlib.sha256()
        for chunk in chunks(file):
            digest.update(chunk)
            draft.write(chunk)
        if path.parent.name == SET_ASIDE:  # No repair will come for this one.
            keep_damaged_frames(file, path)
        elif damaged_frames(file):
            raise DamagedFramesError(f"{path} is damaged, and was left as it is. {manifest.REPAIR}")
        draft.flush()
        with open_file(draft.path) as written:
            read_back = hashlib.sha256()
            for chunk in chunks(written):
                read_back.update(chunk)
        if read_back.digest() != digest.digest():
            raise WriteError(f"A new copy of {path} read back wrong, so the old one stays. Check the disk.")
        status = path.stat()
        with disk.writing(path):
            os.utime(draft.path, ns=(status.st_atime_ns, status.st_mtime_ns))
        draft.publish(path)
    return True


def join_small_frames(path: Path) -> None:
    """Each sealed frame costs its reader a key exchange, and each append adds two. The caller keeps writers out.

    A larger file is rewritten more rarely, so an append's share of the cost stays the same.
    """
    # After a failure the file is as it was, and only slower to read.
    with suppress(DamagedFramesError, WriteError, OSError), open_file(path) as file:
        packing = packing_of(file)
        if packing and packing.frame_count() > SPARE_FRAMES + packing.size // BYTES_PER_SPARE_FRAME:
            convert(path, packing.form, even_if_same=True)


def cut(path: Path, size: int, tail: Path) -> None:
    """Moves whatever follows the first `size` bytes of a file to `tail`, and leaves the file ready for an append."""
    with open_file(path) as file:
        packing = packing_of(file)
        stored_end = _stored_end(packing, size) if packing else size
        if stored_end is not None and path.stat().st_size <= stored_end:
            return
        with Draft(tail.parent) as draft:
            for chunk in chunks(file, size):
                draft.write(chunk)
            if draft.size:
                draft.publish(tail)
        if stored_end is None:
            with Draft(path.parent, form_of(file)) as draft:
                for chunk in chunks(file, 0, size):
                    draft.write(chunk)
                keep_damaged_frames(file, tail)
                draft.publish(path)
            return
        keep_damaged_frames(file, tail)
    with path.open("r+b") as shortened:
        shortened.truncate(stored_end)
        disk.sync(shortened.fileno())


def _stored_end(packing: PackedFile, size: int) -> int | None:
    """Where the first `size` plain bytes end in the stored file, if that is the end of a whole frame."""
    if not size:
        return 0
    frame = packing.frame_at(size - 1)
    return frame.end if frame.crc is not None and frame.offset + frame.size == size else None


def keep_damaged_frames(file: BinaryIO, beside: Path) -> None:
    """Saves, as they were stored, the frames that could not be read whole. They may be the last copy of something."""
    packing = packing_of(file)
    if packing and packing.damaged:
        with Draft(beside.parent) as draft:
            for frame in damaged_frames(file):
                draft.write(packing.stored_bytes(frame))
            draft.publish(beside.with_suffix(FRAMES_SUFFIX))
