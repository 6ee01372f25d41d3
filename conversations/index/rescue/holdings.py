"""What an index held of one log, in a form that no schema binds, and the file in which it waits for a repair."""

from dataclasses import dataclass, field

import orjson

from conversations.truth import disk, lines, stored
from conversations.truth.lines import Fields
from conversations.truth.salvage import SalvagedEvent
from conversations.truth.store import Truth


@dataclass
class Holdings:
    events: list[SalvagedEvent] = field(default_factory=list)
    structure: dict[int, Fields] = field(default_factory=dict)  # the log's header and part lines, by number
    slot_counts: dict[int, int] = field(default_factory=dict)  # by part
    line_count: int = 0
    modified: list[str] = field(default_factory=list)

    @property
    def header(self) -> Fields:
        return self.structure.get(1, {})

    def add(self, later: "Holdings") -> None:
        """What was saved first stands, because a later index may have been projected from the damaged log."""
        held = {(event.agent, event.number) for event in self.events}
        self.events += [event for event in later.events if (event.agent, event.number) not in held]
        self.structure = later.structure | self.structure
        for part, count in later.slot_counts.items():
            self.slot_counts[part] = max(count, self.slot_counts.get(part, 0))
        self.line_count = max(self.line_count, later.line_count)
        self.modified = self.modified or later.modified


def load(truth: Truth, name: str) -> Holdings:
    """Empty if nothing was rescued. A damaged line of the file costs only what it held."""
    holdings = Holdings()
    path = truth.rescued_path(name)
    if not path.exists():
        return holdings
    with stored.open_file(path) as file:
        for fields in map(orjson.loads, filter(lines.is_intact, file)):
            if "event" in fields:
                holdings.events.append(SalvagedEvent.from_json(fields["event"]))
                continue
            holdings.structure = {line["n"]: line for line in fields["structure"]}
            holdings.slot_counts = dict(fields["slot_counts"])
            holdings.line_count = fields["line_count"]
            holdings.modified = fields["modified"]
    return holdings


def save(truth: Truth, name: str, holdings: Holdings) -> None:
    outline = {
        "structure": list(holdings.structure.values()),
        "slot_counts": list(holdings.slot_counts.items()),
        "line_count": holdings.line_count,
        "modified": holdings.modified,
    }
    with stored.Draft(truth.set_aside) as draft:
        draft.write(lines.encode(outline))
        for event in holdings.events:
            draft.write(lines.encode({"event": event.as_json()}))
        draft.publish(truth.rescued_path(name))


def discard(truth: Truth, name: str) -> None:
    with disk.writing(truth.set_aside):
        truth.rescued_path(name).unlink(missing_ok=True)
