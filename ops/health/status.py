"""What the archive holds, and what needs attention."""

from collections import Counter
from dataclasses import replace

from django.db.models import Sum

from conversations import index
from conversations.index import census
from conversations.index.totals import TOKENS
from conversations.keys import vault
from conversations.lib import home, jobs
from conversations.masking import masked
from conversations.models import Log, Spend
from ingest.forgotten import sweep_marker
from ops.collecting import status as collecting
from ops.forgetting import grace
from ops.health import problems, safety
from ops.health.concerns import Concern, collecting_errors
from ops.health.report import ArchiveStatus, SourceStatus
from retrieval.semantic import embedding
from retrieval.threads import iso
from retrieval.work import commitments, describing

JOBS = ("ingest", "embed")
FINDERS = (
    problems.in_log_lengths,
    problems.in_memory,
    problems.in_uploads,
    problems.in_encryption,
    problems.in_state_files,
)


def gather(*, in_detail: bool = True) -> ArchiveStatus:
    """Whatever cannot be read becomes a problem, and the rest is still described."""
    home.truth().check_version()
    status = ArchiveStatus(str(home.folder()), encrypted=vault.is_encrypted(home.folder()))
    with collecting_errors(status.problems), index.reading() as has_archive:
        if has_archive:
            _count(status, in_detail=in_detail)
            status.problems += problems.in_index()
            if in_detail:
                _describe_semantic_search(status)
            status.commitments = [describing.commitment_facts(due) for due in commitments.due()]
    status.problems += [Concern.of(job.error) for job in map(jobs.get, JOBS) if job.error]
    for describe in (_describe_collectors, _describe_safety, _describe_forgetting):
        with collecting_errors(status.problems):
            describe(status)
    for find in FINDERS:
        with collecting_errors(status.problems):
            status.problems += find()
    status.problems = _masked_once_each(status.problems)
    return status


def _masked_once_each(concerns: list[Concern]) -> list[Concern]:
    firsts: dict[str, Concern] = {}
    for concern in concerns:
        firsts.setdefault(masked(concern.what), concern)
    return [replace(concern, what=what) for what, concern in firsts.items()]


def _count(status: ArchiveStatus, *, in_detail: bool) -> None:
    spent = _tokens_by_source() if in_detail else {}
    unknown = _unknown_records_by_source() if in_detail else {}
    for name, tally in census.by(lambda kind: kind.source, with_empty=False).items():
        status.threads += tally.threads
        status.events += tally.events
        unknown_records = {masked(kind): count for kind, count in sorted(unknown.get(name, {}).items())}
        status.sources.append(
            SourceStatus(
                name=name,
                threads=tally.threads,
                events=tally.events,
                first_at=iso(tally.first_start),
                last_at=iso(tally.last_update),
                unknown_records=unknown_records,
                **spent.get(name, {}),
            )
        )


def _tokens_by_source() -> dict[str, dict[str, int]]:
    sums = {f"all_{name}": Sum(name) for name in TOKENS}
    rows = Spend.objects.values_list("thread__source").annotate(**sums)
    return {source: dict(zip(TOKENS, counts, strict=True)) for source, *counts in rows}


def _unknown_records_by_source() -> dict[str, Counter[str]]:
    unknown: dict[str, Counter[str]] = {}
    for source, counts in Log.objects.exclude(unknown={}).values_list("source", "unknown"):
        unknown.setdefault(source, Counter()).update(counts)
    return unknown


def _describe_collectors(status: ArchiveStatus) -> None:
    status.problems += collecting.concerns()
    status.collectors = collecting.describe()


def _describe_safety(status: ArchiveStatus) -> None:
    found = safety.assess()
    status.backups = found.backups
    status.remotes = found.remotes
    status.has_no_destination = found.has_no_destination
    status.checks = found.checks
    status.nightly = found.nightly
    status.problems += found.concerns


def _describe_forgetting(status: ArchiveStatus) -> None:
    if sweep_marker().exists():
        what = "Something that you forgot may still be in the archive or a backup."
        remedy = "With every backup disk attached, run `threadark forget --again`."
        status.problems.append(Concern(what, remedy))
    status.pending_forgets = grace.pending()


def _describe_semantic_search(status: ArchiveStatus) -> None:
    state = embedding.state()
    status.semantic = state.as_json()
    if state.fault:
        status.problems.append(Concern.of(state.fault))
