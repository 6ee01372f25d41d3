"""What projection saves in a log's row, so that it can carry on when the log grows."""

from dataclasses import dataclass
from typing import Any

from ingest.projection.parsing import ParserState
from ingest.projection.threads import OpenCall, WriterState


@dataclass
class Checkpoint:
    parser: ParserState
    writer: WriterState

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Checkpoint":
        writer = WriterState(**saved["threads"])
        writer.open_calls = {call_id: OpenCall(*call) for call_id, call in writer.open_calls.items()}
        return cls(ParserState(**saved["parsing"]), writer)

    def as_json(self) -> dict[str, Any]:
        # Not `asdict`, which would copy all of the parser's state.
        return {"parsing": vars(self.parser), "threads": vars(self.writer)}
