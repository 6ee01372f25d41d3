"""Appends to one log. The caller holds the capture lock."""

import os
from datetime import UTC, datetime
from pathlib import Path

from conversations.lib.errors import ArchiveError
from conversations.truth import disk, lengths, lines, stored
from conversations.truth.layout import NO_PART, Layout, Part
from conversations.truth.lines import Content, Fields
from conversations.truth.store import CHUNK_BYTES, REPAIR, Truth


def timestamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return timestamp(datetime.now(UTC))


class LogWriter:
    """One append: it is committed when the `with` block ends, and taken back if the block fails.

    `layout` must reach the log's last commit, and is kept up to date. An append of nothing touches no file.
    The records in the first `remembered_bytes` of the append are left in `layout.just_written`.
    """

    def __init__(
        self, path: Path, layout: Layout, header: Fields | None, set_aside: Path, remembered_bytes: int = 0
    ) -> None:
        self.path = path
        self.layout = layout
        self.header = header
        self.set_aside = set_aside
        self.remembered_bytes = remembered_bytes
        self.commit_fields: Fields = {}
        self.truth = Truth(set_aside.with_name("truth"))
        self.name = path.as_posix().removeprefix(f"{self.truth.folder.as_posix()}/")
        had = lengths.of(self.truth, self.name).lines
        if layout.lines < had:
            self._leave_room_for_lost_lines(had)
        self.start = layout.size
        self.file: stored.Appender | None = None
        self.pending: list[bytes] = []
        self.flushed = self.start

    def __enter__(self) -> "LogWriter":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        committed = False
        try:
            if error is None and self.layout.size > self.start:
                self._commit()
                committed = True
        finally:
            if self.file:
                if not committed:
                    self.file.take_back()
                self.file.close()
        if committed and self.file and self.file.cipher:
            stored.join_small_frames(self.path)

    def _leave_room_for_lost_lines(self, had: int) -> None:
        """The gap in the numbers keeps the loss in sight, and a repair can fill it."""
        if not self.name.startswith("journal/"):
            # Entries stand alone, but a record means something only after the lines before it.
            raise ArchiveError(f"{self.path} is missing or has been cut short, so nothing was added to it. {REPAIR}")
        remains = stored.read_bytes(self.path) if self.path.exists() else b""
        self.layout.size = len(remains)
        self.layout.lines = had
        self.layout.lacks_line_end = remains[-1:] not in (b"", b"\n")

    def open_part(self, fields: Fields) -> Part:
        self._append({"type": "part", **fields, "at": now()})
        return self.layout.parts[self.layout.lines]

    def record(self, part: Part, slot: int, content: Content) -> None:
        layout = self.layout
        self._end_damaged_line()
        content = content.stored(self.truth)
        value = lines.strict_json(content.inline)
        is_json = value is not lines.NOT_JSON
        line = lines.encode_checked_record(layout.lines + 1, part.id, slot, content, is_json=is_json)
        if is_json and not content.images and layout.size + len(line) - self.start <= self.remembered_bytes:
            content.value = value
            layout.just_written[layout.size] = content
        layout.add_record(part, slot, layout.lines + 1, len(line))
        self._write(line)

    def unplaced_record(self, content: Content) -> None:
        line = lines.encode_record(self.layout.lines + 1, NO_PART, 0, content)
        self.layout.apply(lines.decode_fields(line), len(line))
        self._write(line)

    def keep(self, part: Part, earlier: Part, start: int, count: int) -> None:
        fields = {"part": part.id, "slot": part.slots + 1, "from": earlier.id, "start": start, "count": count}
        self._append({"type": "keep", **fields})

    def entry(self, fields: Fields) -> None:
        self._append({"type": "entry", **fields})

    def move(self, part: Part, root: str, path: str, copy: str | None) -> None:
        self._append({"type": "move", "part": part.id, "root": root, "path": path, "copy": copy, "at": now()})

    def machine(self, mark: Fields | None) -> None:
        """Notes that a machine captured some of the log, unless the log says so already."""
        if mark and self.layout.is_news(mark):
            self._append({"type": "machine", "machine": mark})

    def _append(self, fields: Fields) -> None:
        self._end_damaged_line()
        # A header that is only damaged is left for a repair to restore.
        if self.header and not (self.layout.header or self.layout.needs_repair) and fields is not self.header:
            self._append(self.header)
        fields = {"n": self.layout.lines + 1, **fields}
        line = lines.encode(fields)
        self.layout.apply(fields, len(line))
        self._write(line)

    def _end_damaged_line(self) -> None:
        if self.layout.lacks_line_end:
            self.layout.lacks_line_end = False
            self.layout.size += 1
            self._write(b"\n")

    def _write(self, line: bytes) -> None:
        self.pending.append(line)
        if self.layout.size - self.flushed > CHUNK_BYTES:
            self._flush()

    def _flush(self) -> int:
        with disk.writing(self.path):
            if self.file is None:
                disk.make_folder(self.path.parent)
                set_tail_aside(self.path, self.start, self.set_aside)
                self.file = stored.Appender(self.path, self.start)
            self.file.write(b"".join(self.pending))
        self.pending = []
        self.flushed = self.layout.size
        return self.file.descriptor

    def _commit(self) -> None:
        with disk.writing(self.path):
            # A disk may reorder writes, and a commit line must never reach it before the lines that it commits.
            os.fsync(self._flush())
            self._append({"type": "commit", "at": now(), **self.commit_fields})
            disk.sync(self._flush())
            if not self.start:
                disk.sync_folder(self.path.parent)
        lengths.note(self.truth, self.name, lengths.Length(self.layout.lines, self.layout.size))


def set_tail_aside(path: Path, committed: int, folder: Path) -> None:
    """Moves what follows the last commit out of a log. It is kept, because its source may be gone by now."""
    if path.exists():
        with disk.writing(path):
            stored.cut(path, committed, folder / f"{path.stem}-{now().replace(':', '')}.tail")
