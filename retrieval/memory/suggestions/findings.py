"""What the miners hand back. Their texts are masked already, so no title or id depends on a secret."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from conversations.models import Event

Kind = Literal["preference", "decision", "command", "error"]
DIRECTORY_DIGITS = 4
FINGERPRINT_DIGITS = 16
SHOWN_FINGERPRINT_DIGITS = 7


@dataclass(frozen=True)
class Sighting:
    """One place where the history shows something."""

    event: Event  # with its thread
    quote: str
    essence: str  # is the same wherever the very same thing is seen

    @property
    def timestamp(self) -> float:
        return self.event.at.timestamp() if self.event.at else 0

    @property
    def fingerprint(self) -> str:
        return _digest(self.essence)[:FINGERPRINT_DIGITS]

    @property
    def id(self) -> str:
        """Its start tells which project to mine again, so that an id is all that a user has to give."""
        return id_start(self.event.thread.project) + self.fingerprint[:SHOWN_FINGERPRINT_DIGITS]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    title: str
    body: str
    sightings: list[Sighting]  # the earliest first
    evidence: list[Sighting]  # those to show. A memory cites the first.
    weight: float  # how likely it is to be worth keeping, had it been seen in one session only

    @property
    def id(self) -> str:
        """The earliest sighting names it, since later history cannot change that one."""
        return self.sightings[0].id

    @property
    def fingerprints(self) -> set[str]:
        return {sighting.fingerprint for sighting in self.sightings}

    @property
    def sessions(self) -> int:
        return sessions_of(self.sightings)


def sessions_of(sightings: list[Sighting]) -> int:
    """Counts a sub-agent with the session that started it."""
    threads = (sighting.event.thread for sighting in sightings)
    return len({thread.parent_session_id or thread.session_id for thread in threads})


def id_start(directory: str) -> str:
    return f"s{_digest(directory)[:DIRECTORY_DIGITS]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
