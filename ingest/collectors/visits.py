"""Visits reach the archive in two ways, from a browser's history and from the extension. Each counts once."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from conversations.models.segments import GAP
from ingest.collectors import recording
from ingest.collectors.recording import Finding

SOURCE = "browser-history"
FROM_A_TAB = "tab-"


def record_tabs(visits: Iterable[Finding]) -> None:
    """Stores what the extension sent. The caller holds the capture lock."""
    marked = [replace(visit, key_prefix=FROM_A_TAB) for visit in visits]
    recording.record_now(SOURCE, Path("extension"), marked, sift=without_repeats)


def without_repeats(visits: list[Finding]) -> list[Finding]:
    """Leaves out those of one day's new visits that the archive has in another form.

    History dates a visit by when the page was loaded, and the extension by when it was looked at.
    """
    days = {(visit.at + shift).astimezone(UTC).date() for visit in visits for shift in (-GAP, GAP)}
    by_address: dict[str, list[Finding]] = defaultdict(list)
    for day in days:
        for key, row in recording.rows_of_day(SOURCE, day).items():
            prefix = FROM_A_TAB if key.startswith(FROM_A_TAB) else ""
            held = Finding(key, "", datetime.fromisoformat(row["at"]), row["title"], row["details"], key_prefix=prefix)
            by_address[held.details].append(held)
    kept = []
    for visit in visits:
        stored = visit.as_stored()
        if not any(_repeats(stored, other) for other in by_address[stored.details]):
            by_address[stored.details].append(stored)
            kept.append(visit)
    return kept


def _repeats(visit: Finding, other: Finding) -> bool:
    """Both have the same address."""
    if abs(visit.at - other.at) > GAP:
        return False
    if visit.key_prefix != other.key_prefix:
        return True  # Titles are not compared, since history keeps only a page's latest.
    return visit.key_prefix == FROM_A_TAB and visit.title == other.title
