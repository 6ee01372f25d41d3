"""Feeds one revision's records to a provider's parser, and numbers the events that come back."""

import codecs
import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from conversations import models, recalled
from conversations import provider as api
from conversations.lib.errors import ArchiveError
from conversations.truth.layout import Layout, NotAnAppendError, Part, Place
from conversations.truth.lines import Content
from conversations.truth.reader import LogReader
from ingest.projection import salvaged
from ingest.projection.unparsed import has_prose, is_message

MAX_RECORD_BYTES = 64 << 20
MAX_UNKNOWN_TYPES = 100
MAX_TYPE_CHARACTERS = 80
SAMPLES = 3


@dataclass(slots=True)
class NumberedEvent:
    event: api.Event
    number: int
    offset: int
    is_earlier: bool = False  # only an earlier revision holds it


Parsed = NumberedEvent | api.Usage | api.Facts | api.Title | api.Anchor | api.Reclassify | api.Abandon


@dataclass
class ParserState:
    """Where parsing stands. It is saved as JSON between passes."""

    remembered: dict[str, Any] = field(default_factory=dict)  # by the provider's parser, as `Parser.state`
    wanted: list[str] = field(default_factory=list)  # side files that the parser asked for in vain
    last_fed: int = 0  # a line of the log
    unknown: dict[str, int] = field(default_factory=dict)  # how many records of each unknown type
    unindexed: int = 0
    first_unindexed: str = ""
    events: int = 0
    is_provisional: bool = False  # `Parser.finish` gave something, which the next record may contradict
    missed: int = 0  # records of unknown types that hold prose
    # The offsets of a few records that look like messages, noted while there is no event at all.
    silent: list[int] = field(default_factory=list)
    # The offsets of unknown records: the first few of each type.
    unparsed: list[int] = field(default_factory=list)

    @property
    def is_degraded(self) -> bool:
        if not self.events:
            return bool(self.missed or self.silent)
        return self.missed >= max(2, self.events / 4)

    @property
    def sample_offsets(self) -> list[int]:
        """The records to show to whoever mends the parser."""
        return self.unparsed if self.unparsed or self.events else self.silent


class RevisionParser:
    def __init__(self, provider: api.Provider, log: LogReader, layout: Layout, parts: list[Part], state: ParserState):
        self.log = log
        self.just_written = layout.just_written
        self.state = state
        self.parts = {part.name: part for part in parts}
        self.parser = provider.parser(layout.session_id, layout.parent, state.remembered, self._side_file)
        self.after_line = 0
        self.taken: set[int] = set()  # side files that need no feeding any more
        self.positions: dict[int, int] = {}  # how many events each record has given

    def everything(self) -> Iterator[Parsed]:
        for part, slot, place in self._in_log_order():
            yield from self._feed(part, slot, place)
        yield from self._finish()

    def appended(self, before: Layout) -> Iterator[Parsed]:
        """The outputs of the records that are new since `before`."""
        self.after_line = before.lines
        if any(name in self.parts for name in self.state.wanted):
            raise NotAnAppendError
        for part, slot, place in self._in_log_order():
            earlier = before.parts.get(part.id)
            if earlier and slot <= earlier.slots and self._was_fed(part, earlier.place(slot), place):
                continue
            yield from self._feed(part, slot, place)
        yield from self._finish()

    def _finish(self) -> list[Parsed]:
        try:
            outputs = self._outputs(list(self.parser.finish()), None)
        except Exception as error:  # A provider's fault must not stop other threads from being indexed.
            self._report(next(iter(self.parts.values())), f"the parser failed ({error!r})")
            return []
        self.state.is_provisional = bool(outputs)
        return outputs

    def _was_fed(self, part: Part, old_place: Place, new_place: Place) -> bool:
        """For a completed record: whether it had already been parsed, and has gained only its line end since."""
        old = self.log.content(old_place)
        new = self.log.content(new_place)
        if old is None or new is None or old.blobs or part.form != "lines":
            raise NotAnAppendError
        if self.parser.expects_json(part.name) and not isinstance(api.loads(old.inline), dict):
            return False
        if old.inline != new.inline or self.state.last_fed != new_place.first_line:
            raise NotAnAppendError
        return True

    def _in_log_order(self) -> Iterator[tuple[Part, int, Place]]:
        def new_records(part: Part) -> Iterator[tuple[Part, int, Place]]:
            return ((part, slot, place) for slot, place in part.places() if place.line > self.after_line)

        return heapq.merge(*map(new_records, self.parts.values()), key=lambda record: record[2].line)

    def _feed(self, part: Part, slot: int, place: Place) -> list[Parsed]:
        if part.id in self.taken:
            return []
        content = self.just_written.pop(place.offset, None) or self.log.content(place)
        if content and content.salvaged:
            events = salvaged.events_in(content, place.first_line)
            return [NumberedEvent(event, number, place.offset) for number, event in events]
        if (record := self._record(part, slot, place, content)) is None:
            return []
        if part.form == "file":
            self.taken.add(part.id)
        self.state.last_fed = record.line
        try:
            needs_samples = not self.state.events and len(self.state.silent) < SAMPLES
            if needs_samples and is_message(record.raw, record.data):
                self.state.silent.append(record.offset)
            items = list(self.parser.feed(record))
            return self._outputs(items, record) if items else []
        except Exception as error:  # Transcripts hold every shape of value, and one costs only its own record.
            self._report(part, f"record {record.key} made the parser fail ({type(error).__name__})")
            return []

    def _record(self, part: Part, slot: int, place: Place, content: Content | None) -> api.Record | None:
        if content is None:
            return None  # counted as damage
        if self.parser.ignored and content.end and self.parser.ignored.match(content.inline):
            return None
        key = str(slot) if content.key is None else content.key
        if content.blob and part.form == "file" and self._is_binary(content.blob):
            return None  # A film, say: kept, but not worth loading.
        if content.size > MAX_RECORD_BYTES:
            self._report(part, f"record {key} is larger than {MAX_RECORD_BYTES >> 20} MB")
            return None
        try:
            raw = content.read(self.log.truth)
        except ArchiveError:
            self._report(part, f"the blob of record {key} is missing or damaged")
            return None
        if not self.parser.expects_json(part.name):
            return api.Record(part.name, key, raw, None, place.first_line, place.offset)
        data = content.value or api.loads(raw)
        if isinstance(data, dict) or (data is not None and part.form in ("rows", "document")):
            return api.Record(part.name, key, raw, data, place.first_line, place.offset)
        is_being_written = part.form == "lines" and not content.end
        if raw.strip(b" \t\r\n\xef\xbb\xbf") and not is_being_written:
            noun = "line" if part.form == "lines" else "record"
            self._report(part, f"{noun} {key} is not a JSON object")
        return None

    def _is_binary(self, blob: str) -> bool:
        try:
            head = next(self.log.truth.read_blob(blob))
        except ArchiveError:
            return False
        return b"\0" in head and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))

    def _side_file(self, name: str) -> api.Record | None:
        part = self.parts.get(name)
        if part is None:
            if name not in self.state.wanted:
                self.state.wanted.append(name)
            return None
        if part.form != "file" or not part.slots or part.id in self.taken or part.place(1).line <= self.after_line:
            return None
        content = self.log.content(part.place(1))
        if content and content.salvaged:
            return None
        self.taken.add(part.id)
        return self._record(part, 1, part.place(1), content)

    def _outputs(self, items: Iterable[api.Item], fed: api.Record | None) -> list[Parsed]:
        outputs: list[Parsed] = []
        if self.parser.resumable:
            self.positions.clear()
        for item in _with_recalled_apart(items):
            if isinstance(item, api.Event):
                numbered = self._number(item, fed)
                has_text = bool(item.text) and not item.text.isspace()
                if has_text:
                    self.state.events += 1
                if has_text or item.kind == "tool" or item.call_id:
                    outputs.append(numbered)
            elif isinstance(item, api.Unknown):
                record = None if item.is_bookkeeping else item.record or fed
                self._count_unknown(item.type[:MAX_TYPE_CHARACTERS], record)
            else:
                outputs.append(item)
        return outputs

    def _number(self, event: api.Event, fed: api.Record | None) -> NumberedEvent:
        record = event.record or fed
        if record is None:
            raise ValueError("an event that comes from `finish` must name its record")
        position = self.positions.get(record.line, 0)
        self.positions[record.line] = position + 1
        event.record = None
        return NumberedEvent(event, record.event_number(position), record.offset)

    def _count_unknown(self, record_type: str, record: api.Record | None) -> None:
        counts = self.state.unknown
        if record_type not in counts and len(counts) >= MAX_UNKNOWN_TYPES:
            record_type = "(others)"
        counts[record_type] = counts.get(record_type, 0) + 1
        if record is None:
            return
        if has_prose(record.data):
            self.state.missed += 1
        if counts[record_type] <= SAMPLES and len(self.state.unparsed) < MAX_UNKNOWN_TYPES:
            self.state.unparsed.append(record.offset)

    def _report(self, part: Part, reason: str) -> None:
        self.state.unindexed += 1
        self.state.first_unindexed = self.state.first_unindexed or f"{part.fields['path']}: {reason}"


def _with_recalled_apart(items: Iterable[api.Item]) -> Iterator[api.Item]:
    """Makes an echo of what a hook injected, which a harness may record as part of a prompt or of a tool's output."""
    for item in items:
        if not (isinstance(item, api.Event) and item.kind in ("user", "system", "tool_result")):
            yield item
            continue
        record = item.record  # Numbering the event takes it away.
        rest, frames = recalled.split(item.text)
        yield replace(item, text=rest) if frames else item
        for frame in frames:
            yield api.Event(
                "system",
                frame,
                item.at,
                id=item.id,
                label=models.Event.ECHO,
                agent=item.agent,
                inherited=item.inherited,
                record=record,
            )
