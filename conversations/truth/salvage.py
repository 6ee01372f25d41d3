"""An event that outlived its record. docs/format.md describes how it is stored."""

from dataclasses import dataclass, field, fields

from conversations.truth.lines import Fields


@dataclass
class SalvagedEvent:
    """An event as an index had it when its record was lost."""

    number: int
    text: str
    at: str | None = None  # ISO 8601
    kind: str = ""
    label: str = ""
    tool: str = ""
    model: str = ""
    failed: bool = False
    inherited: bool = False
    abandoned: bool = False
    agent: str | None = None
    cwd: str = ""
    touches: list[list[str]] = field(default_factory=list)  # each a path and an operation
    # Every other field, so that one which a later release has added is not lost in a repair by this one.
    others: Fields = field(default_factory=dict)

    @classmethod
    def from_json(cls, saved: Fields) -> "SalvagedEvent":
        known = {name: value for name, value in saved.items() if name in _KNOWN_FIELDS}
        others = {name: value for name, value in saved.items() if name not in _KNOWN_FIELDS}
        return cls(**known, others=others)

    def as_json(self) -> Fields:
        return {name: getattr(self, name) for name in _KNOWN_FIELDS} | self.others


_KNOWN_FIELDS = [member.name for member in fields(SalvagedEvent) if member.name != "others"]
