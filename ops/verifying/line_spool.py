"""The lines of a log that is being put together again."""

from collections.abc import Iterator

from conversations.truth import lines
from conversations.truth.layout import Layout
from conversations.truth.spool import Spool


class LineSpool(Spool):
    total = 0  # how many lines the log must have

    def __iter__(self) -> Iterator[bytes]:
        return (self[number] for number in range(1, self.total + 1) if number in self)

    def missing(self) -> list[int]:
        return [number for number in range(1, self.total + 1) if number not in self]

    def layout(self) -> Layout:
        """Its places have line numbers where a log's have offsets."""
        layout = Layout()
        for line in self:
            fields = lines.decode_fields(line)
            layout.size = fields["n"]
            layout.apply(fields, 0)
        return layout
