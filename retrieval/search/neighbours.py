"""The events around a hit, which `context_events` asks for."""

import re
from dataclasses import dataclass
from typing import Self

from conversations.lib.errors import UsageError
from conversations.models import Event, Thread
from retrieval.search.request import CONTENT_TYPES

MAX_EVENTS = 20  # on each side
SPELLING = re.compile(r"(?P<before>\d{1,9})(?::(?P<after>\d{1,9})(?::(?P<kinds>[\w,]+))?)?")
REFUSAL = f"context_events must be N, before:after or before:after:kinds. The kinds are: {', '.join(CONTENT_TYPES)}."


@dataclass(frozen=True)
class Neighbours:
    before: int
    after: int
    kinds: list[str]  # empty for every kind

    @classmethod
    def parse(cls, text: str) -> Self:
        match = SPELLING.fullmatch(text or "0")
        if not match:
            raise UsageError(REFUSAL)
        names = (match["kinds"] or "").split(",")
        kinds = ["assistant" if name == "text" else name for name in names if name]
        if not set(kinds) <= set(CONTENT_TYPES):
            raise UsageError(REFUSAL)
        return cls(
            before=min(int(match["before"]), MAX_EVENTS),
            after=min(int(match["after"] or match["before"]), MAX_EVENTS),
            kinds=[] if "all" in kinds else kinds,
        )

    def around(self, thread: Thread, event: Event) -> list[Event]:
        if not (self.before or self.after):
            return []
        events = thread.events.filter(kind__in=self.kinds) if self.kinds else thread.events.all()
        earlier = list(events.filter(pk__lt=event.pk).order_by("-pk")[: self.before])
        later = events.filter(pk__gt=event.pk).order_by("pk")[: self.after]
        return [*reversed(earlier), *later]
