"""What the journal holds about work: checkpoints, imported activity, corrections, and the states of commitments."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from conversations import journal
from conversations.lib.english.words import words_of
from conversations.masking import masked
from conversations.provider import as_list, as_str, moment
from retrieval.work.activity import Activity, urls_in
from retrieval.work.grouping import Correction

ACTIVITY = "activity"
STREAM = "stream"
COMMITMENT = "commitment"


@dataclass
class Written:
    activities: dict[str, list[Activity]] = field(default_factory=lambda: defaultdict(list))  # by project
    corrections: dict[str, list[Correction]] = field(default_factory=lambda: defaultdict(list))
    commitments: list[journal.Entry] = field(default_factory=list)


@journal.folding
def current(entries: list[journal.Entry]) -> Written:
    """Of every project. Look up only those that the grant may see."""
    found = Written()
    for entry in entries:
        body = entry.body
        project = as_str(entry.body.get("project"))
        if entry.kind == ACTIVITY and (start := moment(body.get("start"))):
            found.activities[project].append(_activity(entry, start))
        elif entry.kind == STREAM:
            times = tuple(filter(None, map(moment, as_list(body.get("episodes")))))
            stream = as_str(body.get("stream"))
            found.corrections[project].append(Correction(entry, stream, times, body.get("title"), body.get("archived")))
        elif entry.kind == COMMITMENT:
            found.commitments.append(entry)
    return found


def _activity(entry: journal.Entry, start: datetime) -> Activity:
    body = entry.body
    kind, project, text, branch, thread = (
        as_str(body.get(name)) for name in ("kind", "project", "text", "branch", "thread")
    )
    text = masked(text)  # Its words are shown apart from it, where a secret would no longer be recognised.
    return Activity(
        kind,
        project,
        start,
        max(start, moment(body.get("end")) or start),
        text,
        branch,
        thread,
        changed=frozenset(as_list(body.get("files"))),
        urls=tuple(as_list(body.get("urls")) or urls_in(text)),
        words=words_of(text),
        entry_id=entry.id,
    )
