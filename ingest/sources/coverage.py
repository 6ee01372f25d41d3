"""Reconciles each source's stores with the archive."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from django.db.models import Count, Q, Sum

from conversations import index
from conversations import provider as api
from conversations.masking import masked
from conversations.models import Log, Problem, Stamp, Thread
from conversations.plugins import registry
from conversations.plugins.overrides import Override
from conversations.truth.layout import Layout
from ingest import discovery
from ingest.capture.records import plain
from ingest.problems import guarded
from ingest.sources import unread
from ingest.sources.policy import Policy


@dataclass
class Coverage:
    name: str
    enabled: bool
    custom: bool
    fixed: bool
    stores: list[str] = field(default_factory=list)
    found: int = 0  # files
    pending: int = 0  # of those, the ones that have changed since they were read, or lie beside one that has
    threads: int = 0
    problems: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)

    @property
    def is_present(self) -> bool:
        return bool(self.stores or self.threads or self.custom or self.problems or not self.enabled)


@dataclass
class CoverageDetails:
    only_in_archive: int = 0  # threads whose source has gone
    unknown_records: dict[str, int] = field(default_factory=dict)
    unrecognised_files: list[str] = field(default_factory=list)
    without_events: list[str] = field(default_factory=list)


def survey(*, in_detail: bool) -> list[tuple[Coverage, CoverageDetails]]:
    loaded = registry.load()
    machine = discovery.this_machine()
    policy = Policy.current(loaded.disabled)
    rows = []
    for name, provider in loaded.providers.items():
        if name in loaded.custom and loaded.custom[name].body.get("removed"):
            continue
        row = Coverage(name, name not in loaded.disabled, name in loaded.custom, bool(Override.of(name).tested))
        discovered = discovery.Discovered()
        details = CoverageDetails()
        discovered.scan(provider, machine)
        files = {file for found in discovered.bundles for file in found.bundle.files}
        for store in discovery.stores_of(provider, machine, []):
            strays = _unrecognised(provider, store, files) if in_detail else []
            details.unrecognised_files += strays
            if strays or any(file.is_relative_to(store) for file in files):
                row.stores.append(plain(store))
                row.caveats += filter(None, guarded(lambda: [provider.caveat(store)], name, store, []))  # noqa: B023
        if in_detail:
            newer = map(plain, unread.files_passed_over(provider, machine, discovered.bundles))
            details.unrecognised_files = list(dict.fromkeys([*details.unrecognised_files, *newer]))
        row.found = len(files)
        row.problems = [problem.what for problem in discovered.problems]
        with index.reading() as has_archive:
            stamps = dict(Stamp.objects.values_list("key", "value")) if has_archive and files else {}
            changed = [found for found in discovered.bundles if stamps.get(found.key) != found.stamp ^ policy.stamp]
            row.pending = sum(len(found.bundle.files) for found in changed) if row.enabled else 0
            if has_archive:
                row.threads = Thread.objects.filter(source=name, event_count__gt=0).count()
                noted = Problem.objects.filter(Q(source=name) | Q(degrades=name))
                row.problems = list(dict.fromkeys([*row.problems, *noted.values_list("what", flat=True)]))
                if in_detail:
                    _read_logs(name, details)
        rows.append((row, details))
    return rows


def _unrecognised(provider: api.Provider, store: Path, files: set[Path]) -> list[str]:
    expected = {file for pattern in provider.expected for file in store.glob(pattern)} - files
    files = {file for file in expected if file.suffix not in (".tmp", ".set-aside")}
    return sorted(plain(file) for file in files if file.is_file() and file.stat().st_size)


def _read_logs(source: str, details: CoverageDetails) -> None:
    unknown: Counter[str] = Counter()
    logs = Log.objects.filter(source=source).annotate(count=Count("threads"), events=Sum("threads__event_count"))
    for counts, summary, threads, events in logs.order_by("name").values_list("unknown", "layout", "count", "events"):
        unknown.update(counts)
        origins = [part.origin for part in Layout.from_summary(summary).current.values()] if summary else []
        if events and not any(Path(origin + suffix).exists() for origin in origins for suffix in ("", ".zst")):
            details.only_in_archive += threads
        elif threads and not events and origins:
            details.without_events.append(origins[0])
    details.unknown_records = {masked(kind): count for kind, count in sorted(unknown.items())}
