"""A thread's sittings: runs of events with no long gap. Projection notes them, so nothing later reads every event."""

from datetime import datetime
from typing import Any

from conversations.extract.activity import GAP

GAP_SECONDS = GAP.total_seconds()
POSITION, START, END, BRANCH = range(4)  # A sitting is a list of these, with its times as timestamps.


def note(sittings: list[list[Any]], position: int, at: datetime, branch: str) -> None:
    time = at.timestamp()
    if not sittings or not (last := sittings[-1])[START] - GAP_SECONDS <= time <= last[END] + GAP_SECONDS:
        sittings.append([position, time, time, branch])
    elif time >= last[END]:
        last[END], last[BRANCH] = time, branch
