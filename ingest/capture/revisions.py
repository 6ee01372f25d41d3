"""Writes a new revision of a part, referring to the records that earlier revisions hold instead of repeating them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from conversations.truth.layout import Part, Place
from conversations.truth.lines import Content
from conversations.truth.reader import LogReader
from conversations.truth.writer import LogWriter
from ingest.capture.completion import completes


class Slot(NamedTuple):
    part: Part
    number: int

    @property
    def place(self) -> Place:
        return self.part.place(self.number)

    def follows(self, other: "Slot") -> bool:
        return self.part is other.part and self.number == other.number + 1


class HeldRecords:
    """The records that a log holds of one part, in all its revisions."""

    def __init__(self, log: LogReader, revisions: list[Part]) -> None:
        self.log = log
        self.revisions = revisions
        self.by_digest: dict[bytes, list[Slot]] = {}
        self.by_key: dict[str, Slot] = {}
        offsets: set[int] = set()
        # Each list ends with the earliest slot of the latest revision, so that `pop` keeps runs together.
        for part in reversed(revisions):
            for slot, place in part.places():
                if place.offset not in offsets and (content := log.content(place)):
                    offsets.add(place.offset)
                    self.by_digest.setdefault(content.digest(), []).append(Slot(part, slot))
                    if content.key is not None:
                        self.by_key.setdefault(content.key, Slot(part, slot))
        for slots in self.by_digest.values():
            slots.reverse()

    def content(self, slot: Slot) -> Content | None:
        return self.log.content(slot.place)

    def covers(self, contents: Iterable[Content]) -> bool:
        """Whether every record is held, as it is or finished."""
        return all(
            content.digest() in self.by_digest
            or any(completes(held, content, self.log.truth) for held in self._counterparts(content, slot))
            for slot, content in enumerate(contents, 1)
        )

    def _counterparts(self, content: Content, slot: int) -> Iterator[Content]:
        if content.key is None:
            slots = [Slot(part, slot) for part in self.revisions if slot <= part.slots]
        else:
            slots = [self.by_key[content.key]] if content.key in self.by_key else []
        return filter(None, map(self.content, slots))


def write_revision(writer: LogWriter, part: Part, contents: Iterable[Content], held: HeldRecords) -> None:
    run: list[Slot] = []  # the first and the last of the kept slots that are not written yet
    used: set[int] = set()  # A record is kept once at most, since its events' numbers must be unique.

    def end_run() -> None:
        if run:
            first = run[0]
            writer.keep(part, first.part, first.number, count=run[-1].number - first.number + 1)
            run.clear()

    def keep(slot: Slot) -> bool:
        first_line = slot.place.first_line
        if first_line in used:
            return False
        used.add(first_line)
        if run and not slot.follows(run[-1]):
            end_run()
        run[1:] = [slot]
        return True

    for content in contents:
        same = held.by_digest.get(content.digest())
        if same and keep(same.pop()):
            continue
        earlier = None if content.key is None else held.by_key.get(content.key)
        old = earlier and held.content(earlier)
        finishes = bool(earlier and old and completes(content, old, held.log.truth) and keep(earlier))
        end_run()
        writer.record(part, part.slots if finishes else part.slots + 1, content)
    end_run()
