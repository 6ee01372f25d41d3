"""Appends a collector's findings to the truth, each once."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import orjson

from conversations import journal
from conversations.lib import config, home
from conversations.lib.errors import ArchiveError
from conversations.machines import this_machine
from conversations.masking import masked
from conversations.models import Stamp
from conversations.provider import fingerprint, loads
from conversations.truth.checking import fault_of
from conversations.truth.lines import Content
from conversations.truth.reader import LogReader
from conversations.truth.store import log_name, thread_id
from conversations.truth.writer import LogWriter, timestamp
from ingest.capture.records import plain
from ingest.sources.policy import Policy


@dataclass(frozen=True)
class Finding:
    key: str  # the same whenever it is found again
    project: str
    at: datetime
    title: str
    details: str = ""
    files: tuple[str, ...] = ()  # below the project
    owner: str = ""  # the id of the thread that it belongs to, and is forgotten with
    key_prefix: str = ""  # tells apart the ways in which one source's findings arrive

    @property
    def stored_key(self) -> str:
        return f"{self.key_prefix}{fingerprint(plain(self.key)) % 2**64:016x}"

    def as_stored(self) -> "Finding":
        """The project is left unmasked, since `forget` and a token's scope must recognise it."""
        return replace(
            self,
            project=plain(self.project),
            title=masked(plain(self.title)),
            details=masked(plain(self.details)),
            files=tuple(masked(plain(file)) for file in self.files),
        )

    def row(self) -> bytes:
        stored = self.as_stored()
        texts = {"project": stored.project, "title": stored.title, "details": stored.details}
        return orjson.dumps({"at": timestamp(self.at), **texts, "files": stored.files})


Sift = Callable[[list[Finding]], list[Finding]]  # chooses among a day's new findings, which are in order of time


def nearest_to_now(findings: Iterable[Finding], most: int) -> list[Finding]:
    """Not simply the latest, or those dated by a clock that was far ahead would crowd out the rest."""
    now = datetime.now(UTC)
    return sorted(findings, key=lambda finding: (abs(now - finding.at), finding.key))[:most]


def record(source: str, place: Path, findings: Iterable[Finding], policy: Policy, sift: Sift = list) -> None:
    """Stores what an ingest has found. A day that is just as it was found last time is not looked at."""
    days = _by_session(findings, policy)
    stamps = {fingerprint(plain(f"{source} {place} {day}")): fingerprint(repr(sorted(days[day]))) for day in days}
    known = dict(Stamp.objects.filter(pk__in=stamps).values_list("key", "value"))
    for (session, found), (key, stamp) in zip(days.items(), stamps.items(), strict=True):
        if known.get(key) != stamp and thread_id(source, session) not in policy.forgotten.threads:
            if fault_of(home.truth(), _log_of(source, session)):
                continue  # With no stamp, the day is collected again after the repair.
            _append(source, session, place, found, policy, sift)
            Stamp.objects.update_or_create(key=key, defaults={"value": stamp})


def record_now(source: str, place: Path, findings: Iterable[Finding], sift: Sift = list) -> None:
    """Stores what was seen as it happened. The caller holds the capture lock, and the next ingest projects it."""
    policy = Policy.current(config.strings("sources", "disabled"))
    if source in policy.disabled:
        return
    for session, found in _by_session(findings, policy).items():
        if thread_id(source, session) in policy.forgotten.threads:
            continue
        if fault_of(home.truth(), _log_of(source, session)):
            raise ArchiveError(f"A log of {source} is damaged, so nothing is added to it. Run `threadark verify`.")
        _append(source, session, place, found, policy, sift)


def rows_of_day(source: str, day: date) -> dict[str, dict[str, Any]]:
    """Returns by their keys the records of a day that belong to no project."""
    with LogReader(home.truth(), _log_of(source, _session(day, ""))) as log:
        rows = {content.key or "": loads(content.inline) for content in _contents(log)}
    return {key: row for key, row in rows.items() if isinstance(row, dict)}


def _by_session(findings: Iterable[Finding], policy: Policy) -> dict[str, dict[str, Finding]]:
    days: dict[str, dict[str, Finding]] = defaultdict(dict)
    for finding in findings:
        if not policy.excludes(finding.project):
            session = _session(finding.at.astimezone(UTC).date(), finding.project, finding.owner)
            days[session][finding.stored_key] = finding
    return days


def _session(day: date, project: str, owner: str = "") -> str:
    whose = owner or f"{fingerprint(plain(project)) % 2**32:08x}"
    return f"{day:%Y-%m-%d}-{whose}"


def _log_of(source: str, session: str) -> str:
    return log_name(source, thread_id(source, session))


def _contents(log: LogReader) -> list[Content]:
    places = (where for part in log.layout().parts.values() for _, where in part.places())
    return [content for where in places if (content := log.content(where))]


def _append(source: str, session: str, place: Path, findings: dict[str, Finding], policy: Policy, sift: Sift) -> None:
    truth = home.truth()
    with LogReader(truth, _log_of(source, session)) as log:
        layout = log.layout()
        held = {content.key for content in _contents(log)}
    unheld = sorted(findings.keys() - held, key=lambda key: (findings[key].at, key))
    if not (new := sift([findings[key] for key in unheld])):
        return
    header = {"type": "thread", "source": source, "session_id": session, "parent": None, "scoped": False}
    machine = this_machine.mark()
    with LogWriter(log.path, layout, header | {"machine": machine}, truth.set_aside) as writer:
        if layout.header:
            writer.machine(machine)
        writer.commit_fields = {"modified": timestamp(new[-1].at)}
        # Each machine has a part of its own, so that a merge keeps both.
        part = layout.current.get(name := journal.writer_id()) or writer.open_part(
            {"name": name, "form": "rows", "root": masked(plain(place.parent)), "path": masked(plain(place.name))}
            | {"revision": layout.current_revision}
        )
        for finding in new:
            content = policy.forgotten.scrubbed(Content(finding.row(), key=finding.stored_key), truth)
            writer.record(part, part.slots + 1, content)
