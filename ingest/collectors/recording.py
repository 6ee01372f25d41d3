"""Appends a collector's findings to the truth, each once."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import orjson

from conversations import journal
from conversations.lib import home
from conversations.machines import this_machine
from conversations.masking import masked
from conversations.models import Stamp
from conversations.provider import fingerprint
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

    def row(self) -> bytes:
        """The project is left unmasked, since `forget` and a token's scope must recognise it."""
        texts = {
            "project": plain(self.project),
            "title": masked(plain(self.title)),
            "details": masked(plain(self.details)),
        }
        return orjson.dumps({"at": timestamp(self.at), **texts, "files": [masked(plain(file)) for file in self.files]})


def nearest_to_now(findings: Iterable[Finding], most: int) -> list[Finding]:
    """Not simply the latest, or those dated by a clock that was far ahead would crowd out the rest."""
    now = datetime.now(UTC)
    return sorted(findings, key=lambda finding: (abs(now - finding.at), finding.key))[:most]


def record(source: str, place: Path, findings: Iterable[Finding], policy: Policy) -> None:
    days: dict[str, dict[str, Finding]] = defaultdict(dict)
    for finding in findings:
        if not policy.excludes(finding.project):
            whose = finding.owner or f"{fingerprint(plain(finding.project)) % 2**32:08x}"
            session = f"{finding.at.astimezone(UTC):%Y-%m-%d}-{whose}"
            days[session][f"{fingerprint(plain(finding.key)) % 2**64:016x}"] = finding
    stamps = {fingerprint(plain(f"{source} {place} {day}")): fingerprint(repr(sorted(days[day]))) for day in days}
    known = dict(Stamp.objects.filter(pk__in=stamps).values_list("key", "value"))
    for (session, found), (key, stamp) in zip(days.items(), stamps.items(), strict=True):
        if known.get(key) != stamp and thread_id(source, session) not in policy.forgotten.threads:
            if fault_of(home.truth(), log_name(source, thread_id(source, session))):
                continue  # With no stamp, the day is collected again after the repair.
            _append(source, session, place, found, policy)
            Stamp.objects.update_or_create(key=key, defaults={"value": stamp})


def _append(source: str, session: str, place: Path, findings: dict[str, Finding], policy: Policy) -> None:
    truth = home.truth()
    with LogReader(truth, log_name(source, thread_id(source, session))) as log:
        layout = log.layout()
        places = (where for part in layout.parts.values() for _, where in part.places())
        held = {content.key for where in places if (content := log.content(where))}
    if not (new := sorted(findings.keys() - held, key=lambda key: (findings[key].at, key))):
        return
    header = {"type": "thread", "source": source, "session_id": session, "parent": None, "scoped": False}
    machine = this_machine.mark()
    with LogWriter(log.path, layout, header | {"machine": machine}, truth.set_aside) as writer:
        if layout.header:
            writer.machine(machine)
        writer.commit_fields = {"modified": timestamp(findings[new[-1]].at)}
        # Each machine has a part of its own, so that a merge keeps both.
        part = layout.current.get(name := journal.writer_id()) or writer.open_part(
            {"name": name, "form": "rows", "root": masked(plain(place.parent)), "path": masked(plain(place.name))}
            | {"revision": layout.current_revision}
        )
        for key in new:
            content = policy.forgotten.scrubbed(Content(findings[key].row(), key=key), truth)
            writer.record(part, part.slots + 1, content)
