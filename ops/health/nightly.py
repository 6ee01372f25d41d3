"""The nightly round: compare every source, sync, compact, back up, verify, drill and check coverage."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from conversations import index
from conversations.lib import clock, home, state_files
from conversations.lib.command import counted
from conversations.lib.errors import ArchiveError, WriteError
from conversations.lib.state_files import DamagedFileError
from conversations.truth.writer import now
from ingest import pipeline
from ingest.forgotten import sweep_marker
from ingest.sources import coverage
from ops.backups import destinations
from ops.backups.backup import back_up
from ops.backups.drill import drill
from ops.compacting import compact, schedule
from ops.forgetting import forget
from ops.health import checks
from ops.sync import remembered, unattended
from ops.sync.drill import drill_remote
from ops.verifying import verify

INTERVAL = timedelta(hours=24)
LATE = timedelta(days=3)
# A drill downloads the whole remote, which may be slow or charged for.
BETWEEN_REMOTE_DRILLS = checks.OLD - 2 * INTERVAL


@dataclass
class NightlyStep:
    step: str
    ok: bool | None  # None: it was not run
    summary: str
    at: str

    def __post_init__(self) -> None:
        clock.parse(self.at)  # A garbled time makes the whole record a damaged one.

    @property
    def moment(self) -> datetime:
        return clock.parse(self.at)

    @property
    def ago(self) -> str:
        return clock.ago(self.moment)

    @property
    def has_own_record(self) -> bool:
        """These can be mended without another round, so `status` asks their own records how they stand."""
        return self.step.split(" ")[0] in ("verify", "backup", "drill", "forget", "sync")


def _path() -> Path:
    return home.state() / "nightly.json"


def results() -> list[NightlyStep]:
    remedy = "It only says how the last round ended. Run `threadark nightly` to write it afresh."
    saved = state_files.read(_path(), list[NightlyStep], remedy=remedy)
    if saved == []:
        raise DamagedFileError(_path(), "it lists no step", remedy)
    return saved or []


def is_overdue() -> bool:
    """The first round is due a day after the archive was made, so that it does not compete with the first import."""
    try:
        last = results()
    except DamagedFileError:
        return True
    if last:
        return clock.is_due(last[-1].moment, INTERVAL)
    manifest = home.truth().manifest
    return manifest.exists() and clock.is_due(datetime.fromtimestamp(manifest.stat().st_mtime, UTC), INTERVAL)


def run(on_wait: Callable[[], None]) -> list[NightlyStep]:
    """A step that fails does not stop the others."""
    home.create()
    known = destinations.known()
    found = []
    if known.problem:
        found.append(NightlyStep("backup", False, known.problem, now()))
    elif not (known.paths or remembered.has_any()):
        found.append(NightlyStep("backup", None, f"There is no destination. {destinations.FIRST_BACKUP}", now()))
    found.append(_attempt("ingest", partial(_compare_sources, on_wait)))
    try:
        remotes = [remote.address for remote in remembered.remotes()]
    except DamagedFileError as error:
        remotes = []
        found.append(NightlyStep("sync", False, str(error), now()))
    # Before the backups, so that they hold what the other machines have sent.
    found += [_check("sync", address, partial(_sync, address)) for address in remotes]
    forgetting = _attempt("forget", partial(_finish_forgetting, on_wait))
    if forgetting.summary:
        found.append(forgetting)
    compacting = _attempt("compact", partial(_compact, on_wait))
    if compacting.summary:
        found.append(compacting)
    found += [_check("backup", place, partial(back_up, place)) for place in known.paths]
    found.append(_check("verify", None, partial(_verify, on_wait)))
    found += [_check("drill", place, partial(drill, place)) for place in known.paths]
    found += [_check("drill", address, partial(drill_remote, address)) for address in filter(_is_drill_due, remotes)]
    found.append(_attempt("coverage", _coverage))
    try:
        state_files.write(_path(), found)
    except WriteError as error:
        found.append(NightlyStep("record", False, str(error), now()))
    return found


def _attempt(name: str, step: Callable[[], object]) -> NightlyStep:
    try:
        with index.translate_errors():
            return NightlyStep(name, True, str(step()), now())
    except (ArchiveError, OSError) as error:
        return NightlyStep(name, False, str(error), now())
    except Exception as error:  # Even a fault in Threadark itself must not cost the night's backups.
        summary = f"It met {error!r}, which is a fault in Threadark. Run `threadark {name.split()[0]}` to see more."
        return NightlyStep(name, False, summary, now())


def _check(kind: checks.Kind, place: checks.Place, step: Callable[[], object]) -> NightlyStep:
    result = _attempt(checks.name_of(kind, place), step)
    checks.record(kind, place, ok=bool(result.ok), summary=result.summary, at=result.at)
    return result


def _last_drill(address: str) -> checks.Check | None:
    with suppress(DamagedFileError):  # The next drill replaces it.
        return checks.last("drill", address)
    return None


def _sync(address: str) -> str:
    """After a drill has failed, it also reads every object back, and sends again those that are bad."""
    last = _last_drill(address)
    return unattended.sync_once(address, verify=last is not None and not last.ok)


def _is_drill_due(address: str) -> bool:
    last = _last_drill(address)
    return last is None or not last.ok or clock.is_due(last.moment, BETWEEN_REMOTE_DRILLS)


def _compare_sources(on_wait: Callable[[], None]) -> str:
    outcome = pipeline.ingest(on_wait=on_wait, thorough=True)
    return f"Compared every source file whole, and added {counted(max(0, outcome.new_events), 'event')}."


def _finish_forgetting(on_wait: Callable[[], None]) -> str:
    """Says nothing if there was nothing to do."""
    if not forget.is_sweep_due():
        return ""
    unreached = ", ".join(forget.sweep_again(on_wait).unreached)
    if sweep_marker().exists():
        raise ArchiveError(f"Not reached: {unreached}.")
    if unreached:
        return f"What was forgotten is now gone from this machine's backups. Left alone: {unreached}."
    return "What was forgotten is now gone from every backup."


def _compact(on_wait: Callable[[], None]) -> str:
    """Says nothing unless the owner has agreed to it. Damage is for `verify` to report."""
    if not schedule.is_nightly():
        return ""
    return compact.compact(schedule.idle_days(), on_wait).summary("Compacted")


def _verify(on_wait: Callable[[], None]) -> str:
    report = verify(on_wait=on_wait)
    if report.problems:
        raise ArchiveError(checks.summary_of(report.problems))
    return checks.summary_of([])


def _coverage() -> str:
    rows = coverage.survey(in_detail=True)
    if problems := [problem for row, _ in rows for problem in row.problems]:
        raise ArchiveError(f"{problems[0]} Run `threadark sources coverage`.")
    unrecognised = sum(len(details.unrecognised_files) for _, details in rows)
    return f"{counted(sum(row.found for row, _ in rows), 'source file')} recognised, and {unrecognised:,} not."
