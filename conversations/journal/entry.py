"""One entry of the journal, and its place in an order on which every machine agrees."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple


class Position(NamedTuple):
    """Where an entry stands in the journal: after all that its writer had seen, and otherwise by its time."""

    horizon: str  # the latest time in the entry, or in any that its writer had seen
    setbacks: int  # how often a clock was found to have gone back, since an entry last moved the horizon
    at: str
    step: int  # among the entries of one millisecond

    def following(self, at: str) -> "Position":
        """Returns the next position, for a time that is not past the horizon."""
        if at == self.at:
            return self._replace(step=self.step + 1)
        # Not a plain counter, so that behind one far horizon the later of two machines' edits still wins.
        setbacks = self.setbacks + 1 if at < self.at else self.setbacks
        return Position(self.horizon, setbacks, at, 0)


@dataclass(frozen=True)
class JournalEntry:
    id: str
    at: str
    kind: str
    replaces: str | None
    body: dict[str, Any]
    order: tuple[str, int, int] | None = None  # its position less `at`, if the time alone would misplace it

    @classmethod
    def of(cls, line: dict[str, Any]) -> "JournalEntry":
        order = tuple(line["order"]) if line.get("order") else None
        return cls(line["id"], line["at"], line["kind"], line["replaces"], line["body"], order)

    @property
    def position(self) -> Position:
        horizon, setbacks, step = self.order or (self.at, 0, 0)
        return Position(horizon, setbacks, self.at, step)

    def dated(self, present: datetime) -> datetime:
        """Returns the time to count its age from: never in the future, and if possible not before what it followed."""
        horizon = datetime.fromisoformat(self.position.horizon)
        return horizon if horizon <= present else min(datetime.fromisoformat(self.at), present)
