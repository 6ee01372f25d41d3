"""The class that every parser extends, and the records that it is fed."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from conversations.provider.items import EVENTS_PER_LINE as EVENTS_PER_LINE
from conversations.provider.items import Item

OVERFLOW = 10**12  # added to an event's number for each hundred events before it in its record


@dataclass(slots=True)
class Record:
    """One line, row or file, out of the truth log."""

    part: str  # the part's name
    key: str  # a line's number, or a row's key
    raw: bytes
    data: Any  # `raw` as JSON, or None
    line: int  # of the truth log, where the record first appeared
    offset: int

    @property
    def text(self) -> str:
        return self.raw.decode("utf-8-sig", "replace")

    def event_number(self, position: int = 0) -> int:
        """The number of the record's first event, or of a later one."""
        hundreds, rest = divmod(position, EVENTS_PER_LINE)
        return hundreds * OVERFLOW + self.line * EVENTS_PER_LINE + rest


class Parser:
    """Turns one thread's records into items. It must be deterministic, and must read nothing but what it is given.

    If `feed` raises, that record is reported as not indexed and the next one follows.
    """

    # A resumable parser keeps all that it remembers in `self.state`, as JSON, and emits everything from `feed`. When
    # a file grows, it is fed only the new records. Any other parser is fed the whole thread again, and then finished.
    # So is a resumable one, for as long as its `finish` emits something: that is how it shows what may yet change.
    resumable: ClassVar[bool] = False
    # Records that start like this are passed over unparsed. It is only a short cut: `feed` must ignore them as well.
    ignored: ClassVar[re.Pattern[bytes] | None] = None

    def __init__(
        self, session_id: str, parent: str | None, state: dict[str, Any], side_file: Callable[[str], Record | None]
    ) -> None:
        self.session_id = session_id
        self.parent = parent
        self.state = state
        # Fetches a `WholeFile` by name, if it is held and was not fed yet. It will then not be fed.
        self.side_file = side_file

    def expects_json(self, part: str) -> bool:
        """A record of such a part that is not a JSON object is reported as not indexed, and never fed."""
        return True

    def feed(self, record: Record) -> Iterable[Item]:
        raise NotImplementedError

    def finish(self) -> Iterable[Item]:
        return ()
