"""The nightly round: compare every source, back up, verify, drill and check coverage."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from conversations import home
from conversations.command import counted
from conversations.errors import ArchiveError
from conversations.provider import dicts, loads, moment
from conversations.truth import disk
from conversations.truth.writer import now
from ingest import passes
from ingest.sources import coverage
from ops.backups import generations
from ops.backups.backup import back_up
from ops.backups.drill import drill
from ops.forgetting import forget
from ops.verifying import verify

INTERVAL = timedelta(hours=24)
LATE = timedelta(days=3)


@dataclass
class Result:
    step: str
    ok: bool | None  # None: it was not run
    summary: str
    at: str

    @property
    def age(self) -> timedelta:
        return datetime.now(UTC) - (moment(self.at) or datetime.now(UTC))

    @property
    def ago(self) -> str:
        hours = int(self.age.total_seconds() // 3600)
        return (
            f"{counted(hours // 24, 'day')} ago"
            if hours >= 48
            else f"{counted(hours, 'hour')} ago"
            if hours
            else "within the hour"
        )


def _path() -> Path:
    return home.state() / "nightly.json"


def results() -> list[Result]:
    return [Result(**saved) for saved in dicts(loads(_path().read_bytes()))] if _path().exists() else []


def is_overdue() -> bool:
    """The first round is due a day after the archive was made, so that it does not compete with the first import."""
    if last := results():
        return last[-1].age > INTERVAL
    manifest = home.truth().manifest
    return manifest.exists() and datetime.now(UTC).timestamp() - manifest.stat().st_mtime > INTERVAL.total_seconds()


def run(on_wait: Callable[[], None]) -> list[Result]:
    """A step that fails does not stop the others."""
    home.create()
    destinations = generations.remembered()
    steps: list[tuple[str, Callable[[], object]]] = [("ingest", partial(_compare_sources, on_wait))]
    if forget.unfinished().exists():
        steps.append(("forget", partial(_finish_forgetting, on_wait)))
    steps += [(f"backup to {path}", partial(back_up, path)) for path in destinations]
    steps.append(("verify", partial(_verify, on_wait)))
    steps += [(f"drill of {path}", partial(drill, path)) for path in destinations]
    steps.append(("coverage", _coverage))
    found = (
        []
        if destinations
        else [Result("backup", None, "There is no destination. Run `threadark backup DEST` once.", now())]
    )
    for name, step in steps:
        try:
            found.append(Result(name, True, str(step()), now()))
        except (ArchiveError, OSError) as error:
            found.append(Result(name, False, str(error), now()))
    disk.write_atomically(_path(), json.dumps([asdict(result) for result in found]).encode())
    return found


def _compare_sources(on_wait: Callable[[], None]) -> str:
    outcome = passes.ingest(on_wait=on_wait, thorough=True)
    return f"Compared every source file whole, and added {counted(max(0, outcome.new_events), 'event')}."


def _finish_forgetting(on_wait: Callable[[], None]) -> str:
    if unreached := forget.sweep_again(on_wait).unreached:
        raise ArchiveError(f"Not reached: {', '.join(unreached)}.")
    return "What was forgotten is now gone from every backup."


def _verify(on_wait: Callable[[], None]) -> str:
    if problems := verify(on_wait=on_wait).problems:
        raise ArchiveError(f"{counted(len(problems), 'fault')}. {problems[0]} Run `threadark verify --repair`.")
    return "The truth log is sound, and the index agrees with it."


def _coverage() -> str:
    rows = coverage.survey(in_detail=True)
    if problems := [problem for row, _ in rows for problem in row.problems]:
        raise ArchiveError(f"{problems[0]} Run `threadark sources coverage`.")
    strays = sum(len(details.unrecognised_files) for _, details in rows)
    return f"{counted(sum(row.found for row, _ in rows), 'source file')} recognised, and {strays:,} not."
