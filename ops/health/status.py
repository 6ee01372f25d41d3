"""What the archive holds, and what needs attention."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, Max, Min, Sum

from conversations import index, journal
from conversations.index.totals import TOKENS
from conversations.lib import config, home, jobs
from conversations.lib.command import counted
from conversations.masking import masked, masked_line, printable
from conversations.models import HAS_FAULTS, Log, Problem, Spend, Thread
from conversations.truth import lengths
from ingest.forgotten import sweep_marker
from ingest.uploads import dumps
from ops.auth import tokens
from ops.forgetting import grace
from ops.health import safety
from ops.health.safety import Concern, DestinationStatus, collecting_errors
from ops.serving import address
from ops.setup import setup_state
from retrieval.memory import records
from retrieval.semantic import embedding
from retrieval.threads import EMPTY_ARCHIVE, iso, served_at
from retrieval.work import commitments
from retrieval.work import documents as work

MAX_NAMED = 10
MAX_DUE = 5
JOBS = ("ingest", "embed")
OUTCOMES = {True: "ok", False: "failed", None: "not run"}


@dataclass
class ArchiveStatus:
    home: str
    threads: int = 0
    events: int = 0
    sources: list[dict[str, Any]] = field(default_factory=list)
    semantic: dict[str, object] | None = None
    backups: list[DestinationStatus] = field(default_factory=list)
    has_no_destination: bool = False
    checks: list[dict[str, Any]] = field(default_factory=list)
    nightly: list[dict[str, Any]] = field(default_factory=list)
    pending_forgets: list[grace.PendingForget] = field(default_factory=list)
    commitments: list[dict[str, Any]] = field(default_factory=list)  # that are due
    problems: list[Concern] = field(default_factory=list)

    def report(self, what: str, remedy: str) -> None:
        self.problems.append(Concern(what, remedy))

    def __str__(self) -> str:
        lines = [f"{printable(self.home)}: {counted(self.threads, 'thread')}, {counted(self.events, 'event')}"]
        for source in self.sources:
            dates = f"{(source['first_at'] or '')[:10]} to {(source['last_at'] or '')[:10]}"
            lines.append(
                f"  {source['name']:<14}{counted(source['threads'], 'thread'):>15}"
                f"{counted(source['events'], 'event'):>18}"
                f"{source['output_tokens']:>13,} output tokens   {dates}"
            )
            if unknown := source["unknown_records"]:
                types = ", ".join(f"{name} ×{count:,}" for name, count in list(unknown.items())[:5])
                lines.append(f"    kept but not understood: {types}{', …' if len(unknown) > 5 else ''}")
        if self.threads and self.semantic:
            lines.append(printable(str(self.semantic["note"])))
        lines += map(printable, self._safety_lines())
        if not (self.threads or self.problems or self.pending_forgets):
            lines.append(EMPTY_ARCHIVE)
        for pending in self.pending_forgets:
            lines += ["", printable(str(pending))]
            if pending.threads:
                more = ", …" if len(pending.threads) > MAX_NAMED else ""
                lines.append(printable(f"  {', '.join(pending.threads[:MAX_NAMED])}{more}"))
        if self.commitments:
            lines += ["", f"Due: {counted(len(self.commitments), 'commitment')}. `threadark work commitments` has all."]
            lines += [f"  {own['due']}  {masked_line(own['text'], 100)}" for own in self.commitments[:MAX_DUE]]
        for problem in self.problems:
            lines += ["", f"Problem: {problem.what}", f"  {printable(problem.remedy)}"]
        return "\n".join(lines)

    def _safety_lines(self) -> Iterator[str]:
        if self.threads and self.has_no_destination:
            yield "There is no backup. `threadark backup DEST` makes one."
        for backup in self.backups:
            yield f"Backups in {backup.path}: {backup.state}. {backup.note}"
        standing = self.standing_nightly()
        steps = [result["step"] for result in standing]
        for check in self.checks:
            if check["name"] not in steps:
                yield f"Last {check['name']}: {OUTCOMES[check['ok']]}, {check['ago']}."
        for result in standing:
            yield f"Nightly {result['step']}: {OUTCOMES[result['ok']]}, {result['ago']}."

    def standing_nightly(self) -> list[dict[str, Any]]:
        """The steps of the last round, less those that have since been run again or given up."""
        return [result for result in self.nightly if not result["superseded"]]


def gather(*, in_detail: bool = True) -> ArchiveStatus:
    """Whatever cannot be read becomes a problem, and the rest is still described."""
    home.truth().check_version()
    status = ArchiveStatus(str(home.folder()))
    with collecting_errors(status.problems), index.reading() as has_archive:
        if has_archive:
            _count(status, in_detail=in_detail)
            _find_problems(status)
            if in_detail:
                _describe_semantic_search(status)
        status.commitments = [work.commitment(own) for own in commitments.due(has_index=has_archive)]
    status.problems += [Concern.of(job.error) for job in map(jobs.get, JOBS) if job.error]
    for describe in (
        _describe_safety,
        _describe_forgetting,
        _find_garbled_lengths,
        _find_conflicts,
        _find_failed_dumps,
    ):
        with collecting_errors(status.problems):
            describe(status)
    # These are read only so that their damage is said here, and not first when they are needed.
    for read in (_read_config, _read_writer_id, tokens.load, setup_state.load, served_at, address.saved_key):
        with collecting_errors(status.problems):
            read()
    status.problems = _masked_once_each(status.problems)
    return status


def _masked_once_each(problems: list[Concern]) -> list[Concern]:
    remedies: dict[str, str] = {}
    for problem in problems:
        remedies.setdefault(masked(problem.what), problem.remedy)
    return [Concern(what, remedy) for what, remedy in remedies.items()]


def _read_config() -> None:
    config.section("server")


def _read_writer_id() -> None:
    if (home.state() / "writer-id").exists():  # Asking for one would make it, and `status` writes nothing.
        journal.writer_id()


def _find_garbled_lengths(status: ArchiveStatus) -> None:
    if lengths.is_garbled(home.truth()):
        status.report(
            f"{lengths.path(home.truth())} is damaged: some of its lines are garbled.",
            "It only says how long each log was. Run `threadark ingest` to write it afresh.",
        )


def _find_conflicts(status: ArchiveStatus) -> None:
    if conflicts := records.current().conflicts:
        what = f"{counted(len(conflicts), 'edit')} of memory met a conflict."
        status.report(what, "`threadark memory conflicts` lists them, as does the viewer's Memory page.")


def _find_failed_dumps(status: ArchiveStatus) -> None:
    for dump in dumps.listing():
        if dump.state == dumps.FAILED:
            remedy = f"Drop a sound copy in {dumps.folder()}, and delete this one from {dumps.folder() / dumps.FAILED}."
            status.report(f"{dump.name} was set aside. {dump.note}", remedy)


def _count(status: ArchiveStatus, *, in_detail: bool) -> None:
    sums = {f"all_{name}": Sum(name) for name in TOKENS}
    usage = Spend.objects.values_list("thread__source").annotate(**sums)
    spent = {source: dict(zip(TOKENS, counts, strict=True)) for source, *counts in (usage if in_detail else ())}
    unknown: dict[str, Counter[str]] = {}
    for source, counts in Log.objects.exclude(unknown={}).values_list("source", "unknown") if in_detail else ():
        unknown.setdefault(source, Counter()).update(counts)
    sources = (
        Thread.objects.filter(event_count__gt=0)
        .values_list("source")
        .annotate(
            threads=Count("pk"),
            all_events=Sum("event_count"),
            first=Min("started_at"),
            last=Max("updated_at"),
        )
    )
    for name, threads, events, first, last in sources.order_by("source"):
        status.threads += threads
        status.events += events
        status.sources.append(
            {"name": name, "threads": threads, "events": events, "first_at": iso(first), "last_at": iso(last)}
            | spent.get(name, dict.fromkeys(TOKENS, 0))
            | {"unknown_records": {masked(kind): count for kind, count in sorted(unknown.get(name, {}).items())}}
        )


def _describe_safety(status: ArchiveStatus) -> None:
    found = safety.assess()
    status.backups = found.backups
    status.has_no_destination = found.has_no_destination
    status.checks = found.checks
    status.nightly = found.nightly
    status.problems += found.concerns


def _describe_forgetting(status: ArchiveStatus) -> None:
    if sweep_marker().exists():
        status.report(
            "Something that you forgot may still be in the archive or a backup.",
            "With every backup disk attached, run `threadark forget --again`.",
        )
    status.pending_forgets = grace.pending()


def _describe_semantic_search(status: ArchiveStatus) -> None:
    state = embedding.state()
    status.semantic = state.as_json()
    if state.fault:
        status.problems.append(Concern.of(state.fault))


def _find_problems(status: ArchiveStatus) -> None:
    faulty = Log.objects.filter(HAS_FAULTS).order_by("name")
    for name, count in faulty.filter(damaged__gt=0).values_list("name", "damaged"):
        status.report(f"truth/{name} has {counted(count, 'damaged line')}.", safety.REPAIR)
    for problem in Problem.objects.order_by("what"):
        status.report(problem.what, problem.remedy)
    unindexed = list(faulty.filter(unindexed__gt=0).values_list("unindexed", "first_unindexed"))
    remedy = "Nothing is lost: `threadark export ID --format original` gives the file back whole."
    for count, first in unindexed[:MAX_NAMED]:
        status.report(f"{counted(count, 'record')} kept but not indexed. The first is in {first}.", remedy)
    if len(unindexed) > MAX_NAMED:
        status.report(f"{len(unindexed) - MAX_NAMED:,} more threads have records that are not indexed.", remedy)
