"""Cuts a thread into segments as its events arrive, so that nothing later has to read every event."""

from datetime import datetime

from conversations.models.segments import GAP, Segment

GAP_SECONDS = GAP.total_seconds()


def note(segments: list[Segment], position: int, at: datetime, branch: str) -> None:
    """Adds an event to the last segment, or starts a new one with it."""
    time = at.timestamp()
    if segments:
        first_position, start, end, _ = segments[-1]  # One that was loaded from the index is a plain list.
        if start - GAP_SECONDS <= time <= end + GAP_SECONDS:
            if time >= end:
                segments[-1] = Segment(first_position, start, time, branch)
            return
    segments.append(Segment(position, time, time, branch))
