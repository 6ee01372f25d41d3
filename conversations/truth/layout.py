"""What a log holds: its parts, their revisions, and where each record lies in the file."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from conversations.truth.lines import Content, Fields, blobs_in

LOST = -1  # as the line or the offset of a record that is damaged or missing
NO_PART = 0  # as the part of a salvaged record whose slot is not known
RECORD_START = re.compile(rb'"n":(?P<n>\d{1,12}),"part":(?P<part>\d{1,12}),"slot":(?P<slot>\d{1,12}),')


class NotAnAppendError(Exception):
    """What was added to a log can be understood only together with everything before it."""


def machine_label(mark: object) -> str:
    """Spells a machine as "WRITER:HOST". Returns nothing for what is not a machine's mark."""
    label = f"{mark.get('writer')}:{mark.get('host')}" if isinstance(mark, dict) else ""
    return label if re.fullmatch(r"[0-9a-f]+:[\w-]+", label) else ""


class Place(NamedTuple):
    """Where a record is in its log."""

    first_line: int  # where the record first appeared; event numbers come from it
    line: int  # the line that last put it in this slot
    offset: int  # of the line that holds its content, or LOST if that line is damaged


@dataclass
class Part:
    """One revision of one file or set of rows: a list of records, in slots counted from 1."""

    fields: Fields
    unloaded: int = 0  # A layout that is made from a summary knows only each part's last slot.
    _places: "array[int]" = field(default_factory=lambda: array("q"))  # each `Place` as three numbers

    def __post_init__(self) -> None:
        self.id: int = self.fields["n"]
        self.name: str = self.fields["name"]
        self.form: str = self.fields["form"]

    @property
    def revision(self) -> int:
        return int(self.fields["revision"])

    @property
    def stale(self) -> bool:
        """Whether this is an older copy that arrived after a newer one."""
        return "before" in self.fields

    @property
    def origin(self) -> str:
        return f"{self.fields['root']}/{self.fields['path']}"

    @property
    def slots(self) -> int:
        return self.unloaded + len(self._places) // 3

    def place(self, slot: int) -> Place:
        if slot <= self.unloaded:
            raise NotAnAppendError
        start = 3 * (slot - self.unloaded - 1)
        return Place(*self._places[start : start + 3])

    def places(self) -> Iterator[tuple[int, Place]]:
        values = iter(self._places)
        return enumerate(map(Place, values, values, values), self.unloaded + 1)

    def put(self, slot: int, first_line: int, line: int, offset: int) -> None:
        missing = slot - self.slots - 1
        if missing >= 0:
            self._places.fromlist([LOST, line, LOST] * missing + [first_line, line, offset])
            return
        # A record that completes an earlier one keeps its address.
        earlier = self.place(slot).first_line
        start = 3 * (slot - self.unloaded - 1)
        self._places[start : start + 3] = array("q", [first_line if earlier == LOST else earlier, line, offset])


@dataclass
class Layout:
    """The state of a log after its lines have been applied, one by one."""

    header: Fields = field(default_factory=dict)
    parts: dict[int, Part] = field(default_factory=dict)  # by id
    current: dict[str, Part] = field(default_factory=dict)  # each part's latest revision, by name
    last_revision: int = 1
    size: int = 0  # bytes, up to the end of the last line applied
    lines: int = 0
    damaged: int = 0
    last_loss: int = 0  # the last damaged line that may have held a record
    lacks_line_end: bool = False
    modified: list[str] = field(default_factory=list)  # the source files' times at the first and the last commit
    machines: dict[str, Fields] = field(default_factory=dict)  # the mark of each that captured some of it, by writer
    is_summary: bool = False
    # A summary does not keep these five.
    needs_repair: bool = False  # A line is damaged or missing.
    lacks_part: bool = False  # The line that opened some records' part is among them.
    blobs: set[str] = field(default_factory=set)
    unplaced: list[Place] = field(default_factory=list)  # salvaged records that fill no slot
    # Records that need not be read back and parsed again, by offset. Whoever takes one removes it.
    just_written: dict[int, Content] = field(default_factory=dict)

    def apply(self, fields: Fields, size: int) -> None:
        """Takes in the log's next line, which is `size` bytes long."""
        line = fields["n"]
        kind = fields.get("type")
        part = self.parts.get(fields.get("part", 0))
        if line != self.lines + 1:
            self.needs_repair = True
        self.blobs.update(blobs_in(fields))
        if kind == "lost" or "salvaged" in fields:
            self.last_loss = line
        if kind is None and part:
            self.add_record(part, fields["slot"], line, size)
            return
        if kind is None and "salvaged" in fields:
            self.unplaced.append(Place(line, line, self.size))
        elif kind is None:
            self.lacks_part = True
        elif kind in ("thread", "shared"):
            self.header = fields
            self._add_machine(fields.get("machine"))
        elif kind == "machine":
            self._add_machine(fields.get("machine"))
        elif kind == "part":
            self._add(Part(fields))
        elif kind == "keep" and part:
            self._keep(part, fields)
        elif kind == "move" and part:
            part.fields |= {name: fields.get(name) for name in ("root", "path", "copy")}
        elif kind == "commit" and fields.get("modified"):
            first = self.modified[0] if self.modified else fields["modified"]
            self.modified = [first, fields["modified"]]
        self.size += size
        self.lines = line

    def pass_damage(self, line: bytes, *, may_be_record: bool) -> None:
        self.size += len(line)
        self.lines += 1
        self.damaged += 1
        self.lacks_line_end = not line.endswith(b"\n")
        self.needs_repair = True
        if may_be_record:
            self.last_loss = self.lines
        # If it was its part's last record, nothing else says that the slot is taken.
        if (start := RECORD_START.search(line)) and int(start["n"]) == self.lines:
            part = self.parts.get(int(start["part"]))
            if part and int(start["slot"]) == part.slots + 1:
                self.reserve(part, part.slots + 1)

    def reserve(self, part: Part, slots: int) -> None:
        """Gives a part at least so many slots. The new ones hold records that are lost."""
        if slots > part.slots:
            part.put(slots, LOST, self.lines, LOST)

    def add_record(self, part: Part, slot: int, line: int, size: int) -> None:
        part.put(slot, line, line, self.size)
        self.size += size
        self.lines = line

    def is_news(self, mark: Fields) -> bool:
        """Whether a machine's mark is the first, or the earliest, that the log has of it."""
        held = self.machines.get(mark["writer"])
        return held is None or str(mark.get("since")) < str(held.get("since"))

    def _add_machine(self, mark: Fields | None) -> None:
        if mark and machine_label(mark) and self.is_news(mark):
            self.machines = self.machines | {mark["writer"]: mark}  # A copy, since a summary may share the old one.

    def _add(self, part: Part) -> None:
        if self.is_summary and (part.stale or part.name in self.current):
            raise NotAnAppendError
        self.parts[part.id] = part
        self.last_revision = max(self.last_revision, part.revision)
        if not part.stale:
            self.current[part.name] = part

    def _keep(self, part: Part, fields: Fields) -> None:
        if earlier := self.parts.get(fields["from"]):
            for step in range(min(fields["count"], earlier.slots - fields["start"] + 1)):
                place = earlier.place(fields["start"] + step)
                part.put(fields["slot"] + step, place.first_line, fields["n"], place.offset)

    @property
    def session_id(self) -> str:
        return str(self.header.get("session_id", ""))

    @property
    def parent(self) -> str | None:
        """The session id of the thread that started this one."""
        return self.header.get("parent")

    @property
    def machine_labels(self) -> str:
        """The machines that captured it, the first one first."""
        marks = sorted(self.machines.values(), key=lambda mark: (str(mark.get("since")), mark["writer"]))
        return " ".join(map(machine_label, marks))

    @property
    def slots(self) -> int:
        return sum(part.slots for part in self.parts.values())

    @property
    def current_revision(self) -> int:
        return max((part.revision for part in self.current.values()), default=1)

    def revisions(self) -> list[list[Part]]:
        """The parts of each revision of the thread, oldest first. The last one is current."""
        fresh = [part for part in self.parts.values() if not part.stale]
        order = sorted({part.revision for part in fresh})
        newer = {part.revision: part.fields["before"] for part in self.parts.values() if part.stale}
        for revision, before in newer.items():
            order.insert(order.index(before) if before in order else 0, revision)
        views = []
        for revision in order:
            if revision in newer:
                parts = [part for part in self.parts.values() if part.revision == revision]
            else:
                parts = [part for part in fresh if part.revision <= revision]
            views.append(list({part.name: part for part in parts}.values()))
        return views

    def summary(self) -> Fields:
        """Returns, as JSON, enough to take in appends without reading the log again."""
        parts = [
            {"fields": part.fields, "slots": part.slots, "last": list(part.place(part.slots)) if part.slots else None}
            for part in self.current.values()
        ]
        plain = ["header", "last_revision", "size", "lines", "damaged", "lacks_line_end", "modified", "machines"]
        return {"parts": parts, "plain": {name: getattr(self, name) for name in plain}}

    @classmethod
    def from_summary(cls, summary: Fields) -> "Layout":
        layout = cls(is_summary=True, **summary["plain"])
        for saved in summary["parts"]:
            part = Part(dict(saved["fields"]), unloaded=max(0, saved["slots"] - 1))
            if saved["last"]:
                part.put(saved["slots"], *saved["last"])
            layout.parts[part.id] = layout.current[part.name] = part
        return layout
