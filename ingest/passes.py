"""An ingest: capture what has changed, newest first, and project it. A reindex is the projection alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from django.db.models import Count, Q, Sum

from conversations import home, index, registry
from conversations import provider as api
from conversations.command import Progress
from conversations.errors import UsageError
from conversations.models import Log, Problem, Stamp, Thread
from conversations.truth.reader import LogReader
from conversations.truth.store import source_of
from conversations.truth.writer import set_tail_aside
from ingest import discovery
from ingest.capture.records import plain
from ingest.capture.session import Saved, capture, log_of
from ingest.projection.batch import Batch
from ingest.projection.log import project


@dataclass
class Outcome:
    threads: int = 0
    events: int = 0
    new_threads: int = 0
    new_events: int = 0
    problems: list[Problem] = field(default_factory=list)


def ingest(
    paths: Sequence[Path] = (),
    source: str | None = None,
    *,
    progress: Progress = lambda done, total: None,
    on_wait: Callable[[], None] | None = None,
) -> Outcome:
    loaded = registry.load()
    if source is not None and source not in loaded.providers:
        raise UsageError(f"There is no source {source!r}. The sources are: {', '.join(loaded.providers)}.")
    chosen = [provider for name, provider in loaded.providers.items() if source in (None, name)]
    found = discovery.in_paths(chosen, paths) if paths else discovery.on_this_machine(chosen)
    with home.capture_lock(on_wait), index.explained():
        home.truth().remove_drafts()
        index.prepare()
        before = _totals()
        with Batch() as batch:
            work = _Pass(loaded.providers, batch, found.problems)
            work.take(found.bundles, progress)
            work.catch_up(progress)
            if not paths:
                work.keep_problems([provider.name for provider in chosen])
        after = _totals()
    return Outcome(*after, after[0] - before[0], after[1] - before[1], work.problems)


def reindex(*, progress: Progress = lambda done, total: None, on_wait: Callable[[], None] | None = None) -> Outcome:
    with home.capture_lock(on_wait), index.explained(), index.rebuilding():
        with Batch() as batch:
            work = _Pass(registry.load().providers, batch, [])
            work.catch_up(progress)
            work.keep_problems([])
        return Outcome(*_totals(), problems=work.problems)


def _totals() -> tuple[int, int]:
    totals = Thread.objects.filter(event_count__gt=0).aggregate(
        threads=Count("pk"), events=Sum("event_count", default=0)
    )
    return totals["threads"], totals["events"]


class _Pass:
    def __init__(self, providers: dict[str, api.Provider], batch: Batch, problems: list[Problem]) -> None:
        self.providers, self.batch, self.problems = providers, batch, problems
        self.truth = home.truth()
        self.stamps = dict(Stamp.objects.values_list("key", "value"))
        self.logs = set(Log.objects.values_list("name", flat=True))

    def take(self, bundles: Iterable[discovery.Found], progress: Progress) -> None:
        changed = sorted(
            (found for found in bundles if self.stamps.get(found.key) != found.stamp), key=lambda found: -found.modified
        )
        done, total = 0, sum(found.size for found in changed)
        for found in changed:
            progress(done, total)
            problems = len(self.problems)
            for session in discovery.guarded(found.sessions, found.provider, found.path, self.problems):
                self._take_session(found, session)
                self.batch.commit_if_due()
            if len(self.problems) == problems:
                self.batch.add(Stamp, found.key, found.stamp)
            done += found.size

    def _take_session(self, found: discovery.Found, session: api.Session) -> None:
        provider = found.provider
        key, stamp = api.fingerprint(f"{found.key}/{session.id}"), api.fingerprint(session.stamp or "")
        if session.stamp is not None and self.stamps.get(key) == stamp:
            return
        row = self._row(log_of(provider.name, session, self.truth))

        def report(path: Path, error: Exception) -> None:
            self.problems.append(discovery.problem(provider, path, error))

        problems = len(self.problems)
        with LogReader(self.truth, row.name) as log:
            if log.committed < row.size:
                self.problems.append(_shrunken(row.name))
                return
            modified = datetime.fromtimestamp(found.modified, UTC)
            row.cursors = capture(provider, session, log, Saved(row.layout, row.cursors), modified, report)
        self._project(provider, row)
        if session.stamp is not None and len(self.problems) == problems:
            self.batch.add(Stamp, key, stamp)

    def _row(self, name: str) -> Log:
        return Log.objects.get(name=name) if name in self.logs else Log(name=name, source=source_of(name))

    def _project(self, provider: api.Provider, row: Log) -> None:
        with LogReader(self.truth, row.name) as log:
            if log.committed:
                project(provider, log, row, self.batch)
                self.logs.add(row.name)

    def catch_up(self, progress: Progress) -> None:
        """Projects the logs that are ahead of the index: after a kill, a lost index or a new parser."""
        projected = {name: rest for name, *rest in Log.objects.values_list("name", "size", "parser_version")}
        behind = []
        for name, status in self.truth.logs():
            provider, state = self.providers.get(source_of(name)), projected.pop(name, None)
            if provider is None:
                self._report_once(_without_provider(source_of(name)))
            elif state != [status.st_size, provider.version]:
                behind.append((status.st_mtime, status.st_size, name, provider))
        for name in projected:
            self._report_once(_shrunken(name))
        done, total = 0, sum(size for _, size, _, _ in behind)
        for _, size, name, provider in sorted(behind, key=lambda log: log[:3], reverse=True):
            progress(done, total)
            self._catch_up_with(provider, self._row(name))
            self.batch.commit_if_due()
            done += size

    def _catch_up_with(self, provider: api.Provider, row: Log) -> None:
        try:
            with LogReader(self.truth, row.name) as log:
                committed = log.committed
        except OSError as error:
            self._report_once(discovery.problem(provider, self.truth.folder / row.name, error))
            return
        if committed < row.size:
            self._report_once(_shrunken(row.name))
            return
        set_tail_aside(self.truth.folder / row.name, committed, self.truth.set_aside)
        if committed > row.size:
            row.cursors = {}  # They were saved before the capture that the index has not seen.
        self._project(provider, row)

    def _report_once(self, problem: Problem) -> None:
        if all(known.what != problem.what for known in self.problems):
            self.problems.append(problem)

    def keep_problems(self, scanned: list[str]) -> None:
        """Saves this pass's problems for `status`, in place of the ones that it has looked at again."""
        Problem.objects.filter(Q(source__in=scanned) | Q(source="")).delete()
        Problem.objects.bulk_create(self.problems)


def _shrunken(name: str) -> Problem:
    return Problem(
        path=name,
        what=f"The log truth/{name} is missing, or shorter than it was. Its thread is not being updated.",
        remedy="Restore the file from a backup. Without one, `threadark reindex` accepts the loss.",
    )


def _without_provider(source: str) -> Problem:
    return Problem(
        what=f"The archive holds threads of the source {plain(source)!r}, and no provider for it is installed.",
        remedy="Install the provider, then run `threadark ingest`. The threads are safe meanwhile.",
    )
