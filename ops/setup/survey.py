"""What there is to archive on this machine, and how long its harnesses will keep it. Nothing is written."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from rich.filesize import decimal

from conversations.lib.command import counted
from conversations.plugins import registry
from conversations.provider import loads
from ingest import discovery

DEFAULT_DAYS = {"claude-code": 30, "gemini-cli": 30}
MAX_DAYS = 365_000  # People write many nines to mean never, and a date holds only so many.


@dataclass(frozen=True)
class SourceSummary:
    name: str
    enabled: bool
    files: int
    bytes: int
    oldest: str  # These three are local days, by when the files were last changed.
    newest: str
    next_deletion: str | None
    kept_days: int | None

    def as_text(self) -> str:
        name = self.name if self.enabled else f"{self.name} (disabled)"
        line = f"{name}: {counted(self.files, 'file')}, {decimal(self.bytes)}, {self.oldest} to {self.newest}"
        if self.kept_days is None or self.next_deletion is None:
            return line
        when = "at any time now" if self.next_deletion <= str(date.today()) else f"on {self.next_deletion}"
        return f"{line}\n  It deletes conversations after {counted(self.kept_days, 'day')}: the oldest may go {when}."


def survey_sources() -> tuple[list[SourceSummary], list[str]]:
    """Describes each source that has files here, and lists what could not be looked at."""
    loaded = registry.load()
    findings = discovery.on_this_machine(loaded.providers.values())
    sources = []
    for name, provider in loaded.providers.items():
        if not (bundles := [found for found in findings.bundles if found.provider is provider]):
            continue
        oldest = min(bundles, key=lambda found: found.modified)
        first = date.fromtimestamp(oldest.modified)
        days = _kept_days(name, oldest.bundle.root)
        sources.append(
            SourceSummary(
                name,
                enabled=name not in loaded.disabled,
                files=len({file for found in bundles for file in found.bundle.files}),
                bytes=sum(found.size for found in bundles),
                oldest=str(first),
                newest=str(date.fromtimestamp(max(found.modified for found in bundles))),
                next_deletion=None if days is None else str(first + timedelta(min(days, MAX_DAYS))),
                kept_days=days,
            )
        )
    return sources, [problem.what for problem in findings.problems]


def _kept_days(source: str, store: Path) -> int | None:
    if source == "claude-code":
        try:
            settings = loads((store / "settings.json").read_bytes())
        except OSError:
            settings = None
        days = settings.get("cleanupPeriodDays") if isinstance(settings, dict) else None
        if type(days) is int and days >= 0:
            return days
    return DEFAULT_DAYS.get(source)
