"""What the user or an agent said that they would do, and whether it is done. The caller holds `index.reading`."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime

from django.db.models import Max, QuerySet

from conversations import access, projects
from conversations.journal import Entry
from conversations.lib.english import deadlines, promises
from conversations.masking import masked
from conversations.models import Event, Thread
from conversations.models.markers import WHOLE_LIST_TOOLS
from conversations.provider import as_str, moment
from retrieval.work import gathering, todos, written
from retrieval.work.activity import CHECKPOINT, COMMIT, Activity
from retrieval.work.fulfilment import Goal

OPEN, DONE, DROPPED = STATES = ("open", "done", "dropped")
PROMPT = "prompt"
TODO = "to-do"


@dataclass
class Commitment:
    text: str
    origin: str  # prompt, to-do or checkpoint
    project: str
    at: datetime
    due: date | None = None
    thread: str = ""
    event: int | None = None
    state: str = OPEN
    set_at: datetime | None = None  # when the user last set the state
    closed_by: Activity | None = None  # a commit

    @property
    def id(self) -> str:
        """The same in a fork, after `reindex` and on another machine."""
        return "c" + hashlib.sha256(f"{self.at.timestamp()} {self.text}".encode()).hexdigest()[:10]


def current(project: str = "", *, has_index: bool, only_dated: bool = False) -> list[Commitment]:
    """Those with a date come first, the earliest before the rest; then the newest."""
    threads = Thread.objects.filter(is_noise=False, is_agent=False)
    threads = threads.filter(projects.in_project(project)) if project else threads
    found = [*_typed(threads), *([] if only_dated else _listed(threads))] if has_index else []
    found += [
        own
        for own in _written()
        if access.may_see(own.project) and (not project or projects.holds(project, own.project))
    ]
    distinct = {own.id: own for own in reversed(found) if own.due or not only_dated}
    for entry in written.current().commitments:
        if (own := distinct.get(as_str(entry.body.get("commitment")))) and entry.body.get("state") in STATES:
            if "text" not in entry.body:
                own.state = entry.body["state"]
                own.set_at = _when_set(entry, own)
            elif not own.set_at:  # An import yields to the user's word, and leaves an open one for a commit to close.
                own.state = entry.body["state"]
    _close_fulfilled([own for own in distinct.values() if own.state == OPEN and own.project], has_index=has_index)
    return sorted(distinct.values(), key=lambda own: (own.due or date.max, -own.at.timestamp(), own.text))


def _when_set(entry: Entry, commitment: Commitment) -> datetime:
    """Only a commit that the user had not seen may close what they reopened, whatever their clock said."""
    seen = moment(entry.body.get("last_commit")) or commitment.at
    at = datetime.fromisoformat(entry.at)
    return seen if at > datetime.now(UTC) else max(at, seen)


def commits_since(project: str, start: datetime, *, has_index: bool) -> list[Activity]:
    """Returns them oldest first. Imported ones are all there, even those from before `start`."""
    commits = gathering.commits_in(project, start) if has_index else []
    commits += [own for own in written.current().activities.get(project, ()) if own.kind == COMMIT]
    return sorted(commits, key=lambda commit: commit.order)


def due(*, has_index: bool) -> list[Commitment]:
    """Today or earlier, the latest first."""
    dated = current(has_index=has_index, only_dated=True)
    return [own for own in reversed(dated) if own.state == OPEN and own.due and own.due <= date.today()]


def _marked(marker: str, threads: QuerySet[Thread]) -> QuerySet[Event]:
    events = Event.objects.filter(marker=marker, thread__in=threads, standing="", inherited=False, at__isnull=False)
    return events.select_related("thread").order_by("thread__started_at", "thread__uid", "pk")


def _said(text: str, origin: str, project: str, at: datetime, thread: str = "", event: int | None = None) -> Commitment:
    return Commitment(text, origin, project, at, deadlines.due(text, at.astimezone().date()), thread, event)


def _typed(threads: QuerySet[Thread]) -> list[Commitment]:
    return [
        _said(sentence, PROMPT, event.thread.project, event.at, event.thread.uid, event.number)
        for event in _marked(Event.Marker.PROMISE, threads)
        for sentence in promises.in_prompt(masked(event.text))
        if event.at
    ]


def _listed(threads: QuerySet[Thread]) -> list[Commitment]:
    """An item counts once in a project, as the last thread to list it left it."""
    latest: dict[tuple[str, str], tuple[datetime, Commitment | None]] = {}
    lasts = _marked(Event.Marker.TODO, threads).order_by().values("thread").annotate(last=Max("pk")).values("last")
    for last in (
        Event.objects.filter(pk__in=lasts).select_related("thread").order_by("thread__started_at", "thread__uid")
    ):
        thread = last.thread
        listed = todos.replayed([last])
        # Most lists end finished, and then the earlier calls need not be read.
        if last.tool.lower() not in WHOLE_LIST_TOOLS or any(todo.state == OPEN for todo in listed):
            listed = todos.replayed(todos.calls_of(thread).filter(at__isnull=False))
        is_abandoned = any(todo.state == OPEN for todo in listed) and todos.is_passed_by(last)
        for todo in listed:
            assert todo.event.at and last.at
            own = Commitment(
                masked(todo.text), TODO, thread.project, todo.event.at, None, thread.uid, todo.event.number
            )
            if (key := (thread.project, own.text)) not in latest or latest[key][0] < last.at:
                latest[key] = last.at, own if todo.state == OPEN and not is_abandoned else None
    return [own for _, own in latest.values() if own]


def in_checkpoint(entry: Entry) -> list[Commitment]:
    return _noted(entry.body["text"], entry.body["project"], datetime.fromisoformat(entry.body["start"]))


def _noted(text: str, project: str, at: datetime) -> list[Commitment]:
    return [_said(sentence, CHECKPOINT, project, at) for sentence in promises.in_checkpoint(masked(text))]


def _written() -> list[Commitment]:
    journal = written.current()
    checkpoints = (own for every in journal.activities.values() for own in every if own.kind == CHECKPOINT)
    found = [noted for own in checkpoints for noted in _noted(own.text, own.project, own.start)]
    for body in (entry.body for entry in journal.commitments):
        if "text" in body and (at := moment(body.get("start"))):
            day = date.fromisoformat(body["due"]) if body.get("due") else None
            found.append(
                Commitment(masked(body["text"]), body["kind"], body["project"], at, day, body.get("thread") or "")
            )
    return found


def _close_fulfilled(waiting: list[Commitment], *, has_index: bool) -> None:
    by_project = defaultdict(list)
    for own in waiting:
        by_project[own.project].append(own)
    for project, commitments in by_project.items():
        commits = commits_since(project, min(own.at for own in commitments), has_index=has_index)
        for own in commitments if commits else ():
            task = Goal.of(own.text)
            if own.set_at:
                later = [commit for commit in commits if commit.start > own.set_at]
            else:  # git keeps whole seconds.
                later = [commit for commit in commits if commit.start >= own.at.replace(microsecond=0)]
            if commit := next((commit for commit in later if task.is_done_by(commit.text, commit.words)), None):
                own.state = DONE
                own.closed_by = commit
