from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from conversations.provider.parser import Parser
from conversations.provider.sources import Bundle, Machine, Session
from conversations.provider.values import moment


class Provider:
    """Knows one source: where it is, how to cut it into records, and how to parse them."""

    name: str  # lower-case letters, digits and hyphens. Thread ids are derived from it, so it never changes.
    version: ClassVar[int] = 1  # Raise it when the parser changes, and the source is projected again.
    parser: ClassVar[type[Parser]]

    def stores(self, machine: Machine) -> Iterable[Path]:
        """Where the source may keep its files. They need not exist."""
        return ()

    def scan(self, store: Path) -> Iterable[Bundle]:
        """Lists a store's files, without opening them. Runs on every ingest, so it must be cheap."""
        return ()

    def claim(self, path: Path) -> Bundle | None:
        """Recognises, by its content, a file that the user named or that lies in a folder that they named."""
        return None

    def sessions(self, bundle: Bundle) -> Iterable[Session]:
        """Says whose the files are, reading no more than that takes. Each is captured before the next is made."""
        raise NotImplementedError

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        """When a record was written or last changed. Of two differing copies, the one with the latest is current."""
        return moment(data.get("timestamp"))
