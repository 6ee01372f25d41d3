"""What projection saves in a log's row, so that it can carry on when the log grows."""

from dataclasses import dataclass
from typing import Any

from ingest.projection.calls import OpenCalls
from ingest.projection.parsing import ParserState
from ingest.projection.threads import WriterState


@dataclass
class Checkpoint:
    parser: ParserState
    writer: WriterState

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Checkpoint":
        writer = WriterState(**saved["threads"])
        writer.open_calls = OpenCalls.from_json(saved["threads"]["open_calls"])
        return cls(ParserState(**saved["parsing"]), writer)

    def as_json(self) -> dict[str, Any]:
        # Not `asdict`, which would copy all of the parser's state.
        writer = vars(self.writer) | {"open_calls": vars(self.writer.open_calls)}
        return {"parsing": vars(self.parser), "threads": writer}
