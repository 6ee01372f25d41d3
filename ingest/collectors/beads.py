"""The issues that the tracker Beads exports to .beads/issues.jsonl: each open one, and what then becomes of it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from conversations.masking import masked, masked_line
from conversations.models import Thread, issues
from conversations.models.issues import Issue, RecordedIssue
from conversations.provider import SourceError, as_str, loads, moment
from ingest.collectors.recording import Finding

FILE = ".beads/issues.jsonl"
MAX_MEGABYTES = 50
MAX_TITLE = 500
MAX_DESCRIPTION = 2000
# Beads also keeps its agents' machinery, and standing notes, in the form of issues.
OTHER_TYPES = ("agent", "event", "gate", "message", "molecule", "rig", "role")
OTHER_MARKS = ("ephemeral", "is_template", "pinned")
TICK = timedelta(milliseconds=1)  # The truth keeps no finer times.


def changes(folder: Path) -> Iterator[Finding]:
    """Yields a finding wherever the file differs from what was last recorded."""
    rows = _latest_of_each(filter(_is_work, rows_in(folder)))
    recorded = {last.issue.id: last for last in issues.latest(Thread.objects.filter(project=str(folder)))}
    for row in rows:
        issue = _issue(row)
        last = recorded.pop(issue.id, None)
        if last is None and not issue.is_open:
            continue  # Years of finished issues would be no help to anyone.
        updated_at = moment(row.get("updated_at"))
        if last is None or _has_changed(issue, updated_at, last):
            description = masked(as_str(row.get("description")), 0, MAX_DESCRIPTION) if issue.is_open else ""
            yield _finding(folder, issue, _time_of_change(updated_at, last), description)
    for last in recorded.values():
        if last.issue.is_open:
            yield _finding(folder, replace(last.issue, status=issues.DELETED), _time_of_change(None, last), "")


def rows_in(folder: Path) -> list[dict[str, Any]]:
    """One bad line refuses the whole file, or the issue on that line would seem to have been deleted."""
    file = folder / FILE
    if not file.is_file():
        raise SourceError(f"it has no {FILE}, which Beads keeps up to date after `bd config set export.auto true`")
    if file.stat().st_size > MAX_MEGABYTES << 20:
        raise SourceError(f"{FILE} is over the limit of {MAX_MEGABYTES} MB")
    rows = []
    for number, line in enumerate(file.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        row = loads(line)
        if not isinstance(row, dict):
            raise SourceError(f"line {number} of {FILE} is not a JSON object in UTF-8; it may hold a merge conflict")
        rows.append(row)
    return rows


def _is_work(row: dict[str, Any]) -> bool:
    is_issue = row.get("_type", "issue") == "issue" and as_str(row.get("id")).strip() and moment(row.get("created_at"))
    is_other = row.get("issue_type") in OTHER_TYPES or row.get("status") == "pinned" or any(map(row.get, OTHER_MARKS))
    return bool(is_issue) and not is_other


def _latest_of_each(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """A merge in git can leave two lines for one issue."""
    oldest_first = sorted(rows, key=lambda row: moment(row.get("updated_at")) or datetime.min.replace(tzinfo=UTC))
    return list({row["id"]: row for row in oldest_first}.values())


def _issue(row: dict[str, Any]) -> Issue:
    """It is masked here already, so that it can be compared with its record."""
    status = masked_line(as_str(row.get("status")), 60) or "open"
    created_at = moment(row["created_at"])
    assert created_at
    return Issue(
        id=masked_line(row["id"], 100).replace(" ", "-"),
        title=masked_line(as_str(row.get("title")), MAX_TITLE),
        status=issues.DELETED if status == "tombstone" else status,
        created_at=created_at,
        due_at=moment(row.get("due_at")),
    )


def _has_changed(issue: Issue, updated_at: datetime | None, last: RecordedIssue) -> bool:
    # A title also differs from its record after `forget --text`, and must not come back for that.
    is_edited = updated_at is not None and last.at + TICK <= updated_at <= datetime.now(UTC)
    return issue.standing != last.issue.standing or (is_edited and issue.heading != last.issue.heading)


def _time_of_change(stated: datetime | None, last: RecordedIssue | None) -> datetime:
    """A change must come after the last, even where a checkout has brought back an older state."""
    now = datetime.now(UTC)
    if stated and stated <= now and (last is None or stated >= last.at + TICK):
        return stated
    return max(now, last.at + TICK) if last else now


def _finding(folder: Path, issue: Issue, at: datetime, description: str) -> Finding:
    key = f"{at} {issue.heading} {issue.standing}"
    return Finding(key, str(folder), at, issue.heading, f"{issue.standing}\n{description}".rstrip())
