"""Reads every committed byte of a log, and says what is wrong with it."""

from dataclasses import dataclass, field

from conversations.truth import lines
from conversations.truth.reader import LogReader


@dataclass
class Checked:
    damaged: list[int] = field(default_factory=list)  # the offsets of lines whose checksum is wrong
    missing: list[int] = field(default_factory=list)  # the numbers of lines that are not there intact
    disordered: list[int] = field(default_factory=list)  # the offsets of lines that repeat or go back
    blobs: set[str] = field(default_factory=set)  # that it refers to; they are not read

    @property
    def is_sound(self) -> bool:
        return not (self.damaged or self.missing or self.disordered)


def check_log(log: LogReader) -> Checked:
    checked, offset, last = Checked(), log.file.seek(0), 0
    while offset < log.committed and (line := log.file.readline()):
        if not lines.is_intact(line):
            checked.damaged.append(offset)
        elif (fields := lines.decode_fields(line))["n"] <= last:
            checked.disordered.append(offset)
        else:
            checked.missing += range(last + 1, fields["n"])
            last = fields["n"]
            if "blob" in fields:
                checked.blobs.add(fields["blob"])
        offset += len(line)
    return checked
