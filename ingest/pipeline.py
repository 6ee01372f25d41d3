"""An ingest: capture what has changed, newest first, and project it. A reindex is the projection alone."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from django.db import transaction
from django.db.models import Count, Sum

from conversations import index, journal
from conversations import provider as api
from conversations.index import fulltext, shrinking
from conversations.journal.tombstones import Forgotten
from conversations.keys import vault
from conversations.lib import config, home
from conversations.lib.command import Progress, counted
from conversations.lib.errors import ArchiveError
from conversations.models import Log, Problem, Stamp, Thread
from conversations.models.fields import among
from conversations.plugins import registry
from conversations.truth import lengths, stored
from conversations.truth.checking import fault_of
from conversations.truth.reader import LogReader
from conversations.truth.store import source_of
from ingest import collectors, discovery, machine_claims, problems, repositories
from ingest.forgotten import index_shows_forgotten
from ingest.ingester import Ingester
from ingest.projection import titles
from ingest.projection.batch import Batch, first_free_thread_key
from ingest.shortcut import recording
from ingest.sources import choices, drift, repair, unread
from ingest.sources.policy import Policy
from ingest.workers import WorkerPool


@dataclass
class IngestReport:
    threads: int = 0
    events: int = 0
    new_threads: int = 0
    new_events: int = 0
    problems: list[Problem] = field(default_factory=list)

    def as_text(self) -> str:
        news = f"Added {counted(self.new_events, 'event')} and {counted(self.new_threads, 'thread')}."
        held = f"The archive holds {counted(self.threads, 'thread')} with {counted(self.events, 'event')}."
        return f"{news if self.new_events > 0 else 'No new events.'} {held}"

    def as_json(self) -> str:
        listed = [{"what": problem.what, "remedy": problem.remedy} for problem in self.problems]
        return json.dumps(vars(self) | {"problems": listed}, ensure_ascii=False)


def ingest(
    paths: Sequence[Path] = (),
    source: str | None = None,
    *,
    progress: Progress = lambda done, total: None,
    on_wait: Callable[[], None] | None = None,
    capture: bool = True,
    thorough: bool = False,
) -> IngestReport:
    """Archives what is new. Without `capture` it only projects, and with `thorough` it compares every file whole."""
    loaded = registry.load() if source is None else choices.known(source)
    policy = Policy.current(loaded.disabled)
    chosen = [provider for name, provider in loaded.providers.items() if capture and source in (None, name)]
    admitted = [provider for provider in chosen if provider.name not in policy.disabled]
    if paths:
        chosen.sort(key=lambda provider: provider.name not in loaded.custom)  # The user has said whose those are.
    projects = [] if paths else discovery.known_projects()
    found = discovery.in_paths(chosen, paths) if paths else discovery.on_this_machine(admitted)
    bundles = [bundle for bundle in found.bundles if bundle.provider in admitted]
    if (paths and not bundles) or (source and chosen and not admitted):
        refused = source or found.bundles[0].provider.name
        raise ArchiveError(f"The source {refused} is disabled. `threadark sources enable {refused}` lets it in.")
    with home.capture_lock(on_wait), index.translate_errors():
        home.truth().remove_drafts()
        repair.retire_outdated(loaded)
        index.prepare()
        _note_lengths_from_index()
        if thorough:
            Stamp.objects.all().delete()
            Log.objects.update(cursors={})
        before = _totals()
        noted = [
            *found.problems,
            *unread.file_problems([] if paths else admitted, bundles),
            *_capture_changed(loaded.providers, bundles, policy, progress),
            *collectors.collect([] if paths else [provider.name for provider in admitted], policy),
            *_catch_up(loaded.providers, progress),
        ]
        if not paths and discovery.known_projects() != projects:
            recording.give_up()  # These may lead to yet more.
            # Some sources live in the projects, which are known only from the other sources.
            tried = {(bundle.key, bundle.stamp) for bundle in bundles}
            more = discovery.on_this_machine(admitted)
            noted += _capture_changed(
                loaded.providers, [new for new in more.bundles if (new.key, new.stamp) not in tried], policy, progress
            )
        titles.settle_pending()
        if index_shows_forgotten():
            rebuild_index(progress)
            index.prepare()
        if capture:
            repositories.record_changed(policy)
            machine_claims.claim_own()
        noted += _check_journal()
        if lengths.is_untidy(home.truth()):
            lengths.tidy(home.truth(), Forgotten.in_any(home.truth()).has_log)
        noted += [problems.unloadable(target, cause) for target, cause in loaded.failures.items()]
        noted = _save_problems(noted, [] if paths else [provider.name for provider in chosen])
        after = _totals()
        if after.events > 2 * before.events:  # It rewrites the whole word index, so only a large import pays for it.
            fulltext.merge_segments()
        if not noted and _depends_only_on_files(loaded):
            recording.save(after.as_text(), after.as_json())
    return IngestReport(
        threads=after.threads,
        events=after.events,
        new_threads=after.threads - before.threads,
        new_events=after.events - before.events,
        problems=noted,
    )


def reindex(
    *, progress: Progress = lambda done, total: None, on_wait: Callable[[], None] | None = None
) -> IngestReport:
    with home.capture_lock(on_wait):
        return rebuild_index(progress)


def rebuild_index(progress: Progress = lambda done, total: None) -> IngestReport:
    """Replaces the index with a new projection. The caller holds the capture lock."""
    with shrinking.kept_shrunk(progress), index.translate_errors(), index.rebuilding():
        lengths.tidy(home.truth(), Forgotten.in_any(home.truth()).has_log)
        return project_everything(progress)


def project_everything(progress: Progress) -> IngestReport:
    """Fills a new index, and changes nothing in the truth. The caller holds the capture lock."""
    noted = _save_problems([*_catch_up(registry.load().providers, progress, tidy=False), *_check_journal()], [])
    titles.settle_pending()
    fulltext.merge_segments()
    return replace(_totals(), problems=noted)


def _depends_only_on_files(loaded: registry.Registry) -> bool:
    """Collectors go by git and the clock, an encrypted archive by its key, and a plugin may go by anything."""
    if any(config.section("collect").values()) or vault.is_encrypted(home.folder()):
        return False
    modules = [type(provider).__module__ for provider in loaded.providers.values()]
    return all(module.startswith("ingest.providers.") for module in modules)


def _totals() -> IngestReport:
    totals = Thread.objects.filter(event_count__gt=0).aggregate(
        threads=Count("pk"), events=Sum("event_count", default=0)
    )
    return IngestReport(threads=totals["threads"], events=totals["events"])


def _capture_changed(
    providers: dict[str, api.Provider], bundles: list[discovery.FoundBundle], policy: Policy, progress: Progress
) -> list[Problem]:
    stamps = dict(Stamp.objects.values_list("key", "value"))
    changed = {found.key: found for found in bundles if stamps.get(found.key) != found.stamp ^ policy.stamp}
    if not changed:
        return []
    jobs = sorted(changed.values(), key=lambda found: -found.modified)
    first_key = first_free_thread_key()

    with tempfile.TemporaryDirectory(dir=home.state(), prefix="claims-") as claims:

        def work(
            worker: int, worker_count: int, share: Iterator[discovery.FoundBundle]
        ) -> tuple[list[Problem], list[int]]:
            batch = Batch(first_key + worker, worker_count)
            ingester = Ingester(providers, batch, stamps, policy, Path(claims) if worker_count > 1 else None)
            deferred = [found.key for found in share if not ingester.take(found)]
            ingester.batch.flush()
            return ingester.problems, deferred

        results = WorkerPool(jobs, [found.size for found in jobs], progress).run(work)
    ingester = Ingester(providers, Batch(first_free_thread_key()), stamps, policy)
    for _, deferred in results:
        for key in deferred:
            ingester.take(changed[key])
    ingester.batch.flush()
    return [problem for noted, _ in results for problem in noted] + ingester.problems


def _catch_up(providers: dict[str, api.Provider], progress: Progress, *, tidy: bool = True) -> list[Problem]:
    """Projects the logs that are ahead of the index: after a kill, a lost index or a new parser.

    With `tidy`, it also sets aside what follows their last commits.
    """
    projected = {name: rest for name, *rest in Log.objects.values_list("name", "size", "parser_version")}
    truth = home.truth()
    forgotten = Forgotten.in_any(home.truth())
    known_lengths = lengths.of_all(truth)
    rescued = [name for name in truth.rescued_logs() if not forgotten.has_log(name)]
    present = dict(truth.logs())
    absent = [name for name in sorted({*projected, *known_lengths} - present.keys()) if not name.startswith("journal/")]
    noted = [problems.shrunken(name) for name in absent if not forgotten.has_log(name)]
    noted += map(problems.rescued, rescued)
    files = {name: truth.rescued_path(name).stat() for name in rescued} | present
    behind = {}  # their sizes, by name
    for name, status in files.items():
        if forgotten.conceals(name):
            continue
        provider = providers.get(source_of(name))
        size = status.st_size if name in present else 0
        if size and size != projected.get(name, [0])[0]:  # It may be packed.
            with suppress(OSError):  # Projection will meet the same fault, and report it.
                size = stored.size(truth.folder / name)
        if provider is None:
            noted.append(problems.without_provider(source_of(name)))
        elif projected.get(name) != [size, provider.version] or (
            name in known_lengths and known_lengths[name].size > size
        ):
            behind[name] = size
    if not behind:
        return noted
    jobs = sorted(behind, key=lambda name: -files[name].st_mtime)
    first_key = first_free_thread_key()

    def work(worker: int, worker_count: int, share: Iterator[str]) -> list[Problem]:
        ingester = Ingester(providers, Batch(first_key + worker, worker_count), {}, Policy())
        for name in share:
            ingester.catch_up(name, tidy=tidy)
        ingester.batch.flush()
        return ingester.problems

    results = WorkerPool(jobs, [behind[name] for name in jobs], progress).run(work)
    return noted + [problem for result in results for problem in result]


def _note_lengths_from_index() -> None:
    """The notes may have been lost, or be younger than the archive."""
    truth = home.truth()
    unnoted = set(Log.objects.values_list("name", flat=True)) - lengths.of_all(truth).keys()
    rows = Log.objects.filter(name__in=among(sorted(unnoted)), layout__isnull=False)
    for name, size, line_count in rows.values_list("name", "size", "layout__plain__lines"):
        lengths.note(truth, name, lengths.Length(line_count or 0, size))


def _check_journal() -> list[Problem]:
    truth = home.truth()
    for name in journal.files(truth):
        with LogReader(truth, name) as log:  # It may be older than the notes of lengths, or have been restored.
            lengths.note(truth, name, lengths.Length(log.line_count(), log.committed))
    names = {*journal.files(truth), *(name for name in lengths.of_all(truth) if name.startswith("journal/"))}
    return [problems.damaged_journal(name) for name in sorted(names) if fault_of(truth, name)]


def _save_problems(noted: list[Problem], scanned: list[str]) -> list[Problem]:
    """Saves this pass's problems for `status`, in place of the ones that it has looked at again."""
    distinct = list({problem.what: problem for problem in [*noted, *drift.degraded_sources()]}.values())
    outdated = Problem.objects.filter(source__in=["", *scanned])
    if set(outdated.values_list("what", flat=True)) != {problem.what for problem in distinct}:
        with home.index_lock(), transaction.atomic():
            outdated.delete()
            Problem.objects.bulk_create(problem for problem in distinct if problem.source in ["", *scanned])
    return distinct
