"""Reads every committed byte of a log, and says what is wrong with it."""

from dataclasses import dataclass, field

from conversations.truth import lengths, lines, stored
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth


@dataclass
class LogCheck:
    damaged: list[int] = field(default_factory=list)  # the offsets of lines whose checksum is wrong
    missing: list[int] = field(default_factory=list)  # the numbers of lines that are not there intact
    disordered: list[int] = field(default_factory=list)  # the offsets of lines that repeat or go back
    damaged_frames: int = 0  # of a packed log, even if every line could still be read
    blobs: set[str] = field(default_factory=set)  # that it refers to; they are not read
    stand_ins: int = 0  # lines that a repair wrote in the place of lost ones

    @property
    def is_sound(self) -> bool:
        return not (self.damaged or self.missing or self.disordered or self.damaged_frames)


def check_log(log: LogReader) -> LogCheck:
    checked = LogCheck()
    offset = log.file.seek(0)
    last = 0
    while offset < log.committed and (line := log.file.readline()):
        if not lines.is_intact(line):
            checked.damaged.append(offset)
        elif (fields := lines.decode_fields(line))["n"] <= last:
            checked.disordered.append(offset)
        else:
            checked.missing += range(last + 1, fields["n"])
            last = fields["n"]
            if is_stand_in(fields):
                checked.stand_ins += 1
            checked.blobs.update(lines.blobs_in(fields))
        offset += len(line)
    checked.damaged_frames = sum(frame.offset < log.committed for frame in stored.damaged_frames(log.file))
    return checked


def is_stand_in(fields: lines.Fields) -> bool:
    return "salvaged" in fields or fields.get("type") == "lost"


def expected_logs(truth: Truth) -> set[str]:
    """The names of the logs and journal files that the archive has or has had, forgotten ones included."""
    journals = (path.relative_to(truth.folder).as_posix() for path in truth.folder.glob("journal/*/*.jsonl"))
    return {*(name for name, _ in truth.logs()), *journals, *lengths.of_all(truth), *truth.rescued_logs()}


def fault_of(truth: Truth, name: str) -> str | None:
    """Says why a log or a journal file needs a repair, in words that follow its name, or None if it needs none.

    A log that the archive never had is sound. A forgotten one may be called missing, so leave those out.
    """
    with LogReader(truth, name) as log:
        if log.is_short():
            return "has been cut short" if log.path.exists() else "is missing"
        checked = check_log(log)
    if not checked.is_sound:
        return "has damaged or missing lines"
    if not all(map(truth.holds_blob, checked.blobs)):
        return "needs a blob that is missing or damaged"
    if truth.rescued_path(name).exists():
        return "was damaged, and has not been repaired"
    return None
