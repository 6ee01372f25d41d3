"""Puts one damaged log of a generation together again, out of its own intact lines and those of other copies."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from conversations.truth import lines, stored
from conversations.truth.frames import Form
from conversations.truth.reader import MAX_COMMIT_BYTES
from conversations.truth.spool import Spool
from conversations.truth.store import Truth
from conversations.truth.writer import now
from ops.backups import damaged_lines
from ops.wording import named_lines

HEADER = 1
FIRST_PART = 2
SAMPLE_BYTES = 1 << 16


class LogRebuilder:
    """`size` is how long the log was. Its lines wait in `spool`, since a log may be larger than memory."""

    def __init__(self, name: str, size: int, spool: Spool, has_blob: Callable[[str], bool]) -> None:
        self.name = name
        self.size = size
        self.spool = spool
        self.has_blob = has_blob
        self.last = 0
        self.reach = 0  # how far into the log the lines that were seen go
        self.parts_in_use: set[int] = set()

    @property
    def missing(self) -> list[int]:
        return [number for number in range(1, self.last + 1) if number not in self.spool]

    @property
    def ends_in_commit(self) -> bool:
        return self.last in self.spool and lines.decode_fields(self.spool[self.last]).get("type") == "commit"

    @property
    def is_whole(self) -> bool:
        return self.ends_in_commit and self.reach >= self.size and not self.missing

    def take_from(self, copy: Path) -> bool:
        """Returns whether the copy had anything to add."""
        if self.spool and not all(self._agrees(line) for _, line in _lines_of(copy)):
            return False
        count = len(self.spool)
        is_committed = False
        for offset, line in _lines_of(copy):
            # A later generation has more, but the one that was asked for is the one that is restored.
            if offset >= self.size and (is_committed or self.is_whole):
                break
            fields = lines.decode_fields(line)
            is_committed = fields.get("type") == "commit"
            self.last = max(self.last, fields["n"])
            self.reach = max(self.reach, offset + len(line))
            if fields["n"] not in self.spool and all(map(self.has_blob, lines.blobs_in(fields))):
                self.spool[fields["n"]] = line
                self.parts_in_use.add(fields.get("part", 0))
        return len(self.spool) > count

    def publish(self, truth: Truth, original: Path) -> list[str]:
        """Writes a sound log, in which every line has the number that it had. Returns what is lost."""
        if not self.spool:
            return ["all of it"]
        self._rebuild_start(truth, original)
        missing = self.missing
        lost = [named_lines(missing)] if missing else []
        if self._lacks_end(original):
            lost.append(f"whatever followed line {self.last}")
            missing.append(self.last + 1)
        if not self.ends_in_commit or self.last + 1 in missing:
            self.last = max([self.last, *missing]) + 1
            self._rebuild(self.last, {"type": "commit", "at": now(), "modified": None})
        for number in missing:
            self.spool[number] = lines.encode({"n": number, "type": "lost", "at": now()})
        target = truth.folder / self.name
        with stored.Draft(target.parent, _form_of(original)) as draft:
            for number in range(1, self.last + 1):
                draft.write(self.spool[number])
            draft.publish(target)
        return lost

    def _lacks_end(self, original: Path) -> bool:
        if self.ends_in_commit:
            # Lines that were taken out of its middle make it short too.
            return self.reach < self.size and not (self.missing and self.reach == _size_of(original))
        is_only_the_commit = 0 < self.size - self.reach < MAX_COMMIT_BYTES // 2
        return not is_only_the_commit

    def _rebuild_start(self, truth: Truth, original: Path) -> None:
        if self.name.startswith("journal/"):
            return
        if HEADER not in self.spool:
            text = b""
            with suppress(OSError), stored.open_file(original) as file:
                text = file.read(SAMPLE_BYTES)
            if header := damaged_lines.header_for(self.name, text):
                self._rebuild(HEADER, header)
        is_part_lost = FIRST_PART not in self.spool and FIRST_PART in self.parts_in_use
        if is_part_lost and (part := damaged_lines.part_for(self.name, truth)):
            self._rebuild(FIRST_PART, part | {"at": now()})

    def _rebuild(self, number: int, fields: lines.Fields) -> None:
        self.spool[number] = lines.encode({"n": number, **fields, "rebuilt": True})

    def _agrees(self, line: bytes) -> bool:
        """Another machine's log of the same thread has the same name, but numbers its lines in its own way."""
        theirs = lines.decode_fields(line)
        if theirs["n"] not in self.spool:
            return True
        ours = lines.decode_fields(self.spool[theirs["n"]])
        if _is_stand_in(ours) or _is_stand_in(theirs):
            return True
        # A scrub changes what a record or an entry says, but none of these.
        return all(ours.get(field) == theirs.get(field) for field in ("part", "slot", "id", "at"))


def _lines_of(copy: Path) -> Iterator[tuple[int, bytes]]:
    """A copy that cannot be read to its end still gives what came before."""
    with suppress(OSError), stored.open_file(copy) as file:
        yield from damaged_lines.intact_lines(file)


def _size_of(path: Path) -> int:
    with suppress(OSError):
        return stored.size(path)
    return 0


def _form_of(path: Path) -> Form:
    with suppress(OSError):
        return stored.form_of(path)
    return Form.PLAIN


def _is_stand_in(fields: lines.Fields) -> bool:
    return "salvaged" in fields or "rebuilt" in fields or fields.get("type") == "lost"
