"""Works out which slots a log's lost lines filled, and reads those slots from the harness's file."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from conversations.journal.tombstones import Forgotten
from conversations.truth import lines
from conversations.truth.layout import LOST, Part
from conversations.truth.store import Truth
from ingest.capture.records import LineReader
from ops.verifying.line_spool import LineSpool


@dataclass
class Gap:
    part: Part
    slots: range
    numbers: list[int]  # the lost lines that lie where these slots were filled

    @property
    def is_certain(self) -> bool:
        """Otherwise some of the lines were commits, or another part's records."""
        return len(self.slots) == len(self.numbers)

    def placed(self, with_events: Container[int]) -> Iterator[tuple[int, int]]:
        numbers = (number for number in self.numbers if self.is_certain or number in with_events)
        return zip(numbers, self.slots, strict=False)


def gaps(spool: LineSpool, slot_counts: dict[int, int]) -> Iterator[Gap]:
    """The caller fills each gap before it takes the next. `slot_counts` is by part, as far as the index knows."""
    parts = spool.layout().parts
    for part in parts.values():
        filled = {slot: place.line for slot, place in part.places() if place.offset != LOST}
        last = max(part.slots, slot_counts.get(part.id, 0))
        for is_filled, run in groupby(range(1, last + 1), filled.__contains__):
            if is_filled:
                continue
            slots = list(run)
            start = filled.get(slots[0] - 1, part.id)
            end = filled.get(slots[-1] + 1, spool.total)
            numbers = [number for number in range(start + 1, end) if number not in spool]
            next_part = min((other for other in parts if other > start), default=end)
            if len(nearer := [number for number in numbers if number < next_part]) >= len(slots):
                numbers = nearer
            yield Gap(part, range(slots[0], slots[-1] + 1), numbers)


def from_harness(gap: Gap, spool: LineSpool, truth: Truth, forgotten: Forgotten) -> list[int]:
    """Fills the gap if the file still has the records on each side of it. Returns the lines that it filled."""
    part = gap.part
    beside = [slot for slot in (gap.slots.start - 1, gap.slots.stop) if 1 <= slot <= part.slots]
    if not (gap.is_certain and beside and part.form == "lines" and Path(part.origin).is_file()):
        return []
    neighbours = {slot: lines.decode_content(spool[part.place(slot).offset]) for slot in beside}
    numbers = dict(zip(gap.slots, gap.numbers, strict=True))
    filled = []
    try:
        file = Path(part.origin).open("rb")  # noqa: SIM115
    except OSError:
        return []
    with file:
        for slot, found in islice(enumerate(LineReader(file, truth), 1), max(0, gap.slots.start - 2), gap.slots.stop):
            content = forgotten.scrubbed(found, truth)
            if slot in numbers:
                spool[numbers[slot]] = lines.encode_record(numbers[slot], part.id, slot, content.stored(truth))
                filled.append(numbers[slot])
            elif neighbours.get(slot) == content:
                del neighbours[slot]
    if neighbours or len(filled) < len(numbers):
        for number in filled:
            del spool[number]
        return []
    return filled
