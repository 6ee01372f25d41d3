"""What the archive holds, and what needs attention."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, Max, Min, Sum

from conversations import home, index, jobs
from conversations.command import counted
from conversations.masking import printable, shown, shown_line
from conversations.memory import records
from conversations.models import HAS_FAULTS, Log, Problem, Spend, Thread
from conversations.spending import TOKENS
from conversations.work import commitments
from ingest import dumps
from ops import nightly
from ops.backups import generations
from ops.forgetting import forget
from retrieval.meaning import embedding
from retrieval.threads import EMPTY_ARCHIVE, iso
from retrieval.work import documents as work

MAX_NAMED, MAX_DUE = 10, 5
JOBS = ("ingest", "embed")


@dataclass
class Status:
    home: str
    threads: int = 0
    events: int = 0
    sources: list[dict[str, Any]] = field(default_factory=list)
    semantic: dict[str, object] | None = None
    nightly: list[dict[str, Any]] = field(default_factory=list)
    commitments: list[dict[str, Any]] = field(default_factory=list)  # that are due
    problems: list[dict[str, str]] = field(default_factory=list)

    def report(self, what: str, remedy: str) -> None:
        self.problems.append({"what": shown(what), "remedy": remedy})

    def report_error(self, message: str) -> None:
        """An error's message is its cause, and then its remedy."""
        what, _, remedy = message.partition(". ")
        self.report(f"{what}.", remedy)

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
                lines.append(f"    kept but not understood: {types}{', …' * (len(unknown) > 5)}")
        if self.threads and self.semantic:
            lines.append(printable(str(self.semantic["note"])))
        for result in self.nightly:
            outcome = {True: "ok", False: "failed", None: "not run"}[result["ok"]]
            lines.append(printable(f"Nightly {result['step']}: {outcome}, {result['ago']}."))
        if self.threads and not generations.remembered():
            lines.append("There is no backup. `threadark backup DEST` makes one.")
        if not self.threads and not self.problems:
            lines.append(EMPTY_ARCHIVE)
        if self.commitments:
            lines += ["", f"Due: {counted(len(self.commitments), 'commitment')}. `threadark work commitments` has all."]
            lines += [f"  {own['due']}  {shown_line(own['text'], 100)}" for own in self.commitments[:MAX_DUE]]
        for problem in self.problems:
            lines += ["", f"Problem: {problem['what']}", f"  {problem['remedy']}"]
        return "\n".join(lines)


def gather(*, in_detail: bool = True) -> Status:
    status = Status(str(home.folder()))
    try:
        with index.reading() as has_archive:
            if has_archive:
                _count(status, in_detail=in_detail)
                if in_detail:
                    _describe_meaning(status)
                _find_problems(status)
            status.commitments = [work.commitment(own) for own in commitments.due(has_index=has_archive)]
    except index.NoIndexError as error:
        status.report_error(str(error))
    for job in map(jobs.get, JOBS):
        if job.error and not any(job.error.startswith(problem["what"]) for problem in status.problems):
            status.report_error(job.error)
    _describe_safety(status)
    if conflicts := records.current().conflicts:
        what = f"{counted(len(conflicts), 'edit')} of memory met a conflict."
        status.report(what, "`threadark memory conflicts` lists them, as does the viewer's Memory page.")
    for dump in dumps.listing():
        if dump.state == dumps.FAILED:
            remedy = (
                f"Drop a sound copy in {dumps.folder()}, and delete this one from the folder `{dumps.FAILED}` there."
            )
            status.report(f"{dump.name} was set aside. {dump.note}", remedy)
    return status


def _count(status: Status, *, in_detail: bool) -> None:
    sums = {f"all_{name}": Sum(name) for name in TOKENS}
    usage = Spend.objects.values_list("thread__source").annotate(**sums)
    tokens = {source: dict(zip(TOKENS, counts, strict=True)) for source, *counts in (usage if in_detail else ())}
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
            | tokens.get(name, dict.fromkeys(TOKENS, 0))
            | {"unknown_records": {shown(kind): count for kind, count in sorted(unknown.get(name, {}).items())}}
        )


def _describe_safety(status: Status) -> None:
    results = nightly.results()
    status.nightly = [vars(result) | {"ago": result.ago} for result in results]
    for result in results:
        if result.ok is False:
            status.report(
                f"The nightly {result.step} failed {result.ago}: {result.summary}",
                "Mend that, then run `threadark nightly`.",
            )
    if results and results[-1].age > nightly.LATE:
        status.report(
            f"The nightly round last ran {results[-1].ago}.",
            "Run `threadark nightly` from cron, or keep `serve` running.",
        )
    if forget.unfinished().exists():
        status.report(
            "Something that you forgot may still be in the archive or a backup.",
            "With every backup disk attached, run `threadark forget --again`.",
        )


def _describe_meaning(status: Status) -> None:
    state = embedding.state()
    status.semantic = state.as_json()
    if state.fault:
        status.report_error(state.fault)


def _find_problems(status: Status) -> None:
    for problem in Problem.objects.order_by("what"):
        status.report(problem.what, problem.remedy)
    faulty = Log.objects.filter(HAS_FAULTS).order_by("name")
    for name, count in faulty.filter(damaged__gt=0).values_list("name", "damaged"):
        status.report(
            f"truth/{name} has {counted(count, 'damaged line')}.",
            "Restore the file from a backup, then run `threadark reindex`.",
        )
    unindexed = list(faulty.filter(unindexed__gt=0).values_list("unindexed", "first_unindexed"))
    remedy = "Nothing is lost: `threadark export ID --format original` gives the file back whole."
    for count, first in unindexed[:MAX_NAMED]:
        status.report(f"{counted(count, 'record')} kept but not indexed. The first is in {first}.", remedy)
    if len(unindexed) > MAX_NAMED:
        status.report(f"{len(unindexed) - MAX_NAMED:,} more threads have records that are not indexed.", remedy)
