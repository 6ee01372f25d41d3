"""What `status` says of the collectors that are on."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Max

from conversations import index
from conversations.lib import jobs
from conversations.masking import masked
from conversations.models import Thread
from conversations.plugins import collectors
from conversations.provider import moment
from ops.health.concerns import Concern
from retrieval import threads


@dataclass
class CollectorStatus:
    name: str
    source: str
    directory: str | None
    last_at: str | None
    needs_server: bool  # It records only under `serve`, which is not running.

    def line(self) -> str:
        name = f"{self.name} in {self.directory}" if self.directory else self.name
        time = threads.local(moment(self.last_at), "%Y-%m-%d %H:%M")
        last = f"last record {time}" if self.last_at else "no record yet"
        waiting = " It waits for `threadark serve`." if self.needs_server else ""
        return f"Collector {name}: {last}.{waiting}"


def describe() -> list[CollectorStatus]:
    enabled = {name: value for name, value in vars(collectors.enabled_collectors()).items() if value}
    if not enabled:
        return []
    from ops.serving import address  # Imported late: it is slow to load, and most archives have no collector.

    found = []
    with index.reading() as has_archive:
        for name, value in enabled.items():
            source = collectors.SOURCES[name]
            needs_server = name in collectors.NEEDING_THE_SERVER and not address.is_running()
            for directory in value if name in collectors.IN_DIRECTORIES else [None]:
                last_at = threads.iso(_last_record(source, directory)) if has_archive else None
                found.append(CollectorStatus(name, source, directory and masked(directory), last_at, needs_server))
    return found


def concerns() -> list[Concern]:
    """The other collectors run within an ingest, which notes their problems itself."""
    errors = [jobs.get(name).error for name in collectors.ON_THE_DESKTOP if collectors.is_on(name)]
    return [Concern.of(error) for error in errors if error]


def _last_record(source: str, directory: str | None) -> datetime | None:
    recorded = Thread.objects.filter(source=source, event_count__gt=0)
    if directory:
        recorded = recorded.filter(project=directory)
    last: datetime | None = recorded.aggregate(last=Max("updated_at"))["last"]
    return last
