"""What the user or an agent said that they would do, and whether it is done. The caller holds `index.reading`."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import NamedTuple

from django.db.models import Max, QuerySet

from conversations import projects
from conversations.index import keeping
from conversations.lib import clock
from conversations.lib.english import deadlines, promises
from conversations.masking import masked
from conversations.models import Event, Thread, issues
from conversations.models.fields import among
from conversations.models.markers import WHOLE_LIST_TOOLS
from conversations.models.work import CommitmentChange, ImportedCommitment, WrittenActivity
from conversations.projects import catalog
from retrieval.reading import todos
from retrieval.work import gathering
from retrieval.work.activity import CHECKPOINT, COMMIT, Activity
from retrieval.work.fulfilment import Goal

OPEN = "open"
DONE = "done"
DROPPED = "dropped"
STATES = (OPEN, DONE, DROPPED)
PROMPT = "prompt"
TODO = "to-do"
ISSUE = "issue"
IN_OVERVIEW = 12  # how many the page of all projects lists


@dataclass
class Commitment:
    text: str  # masked
    origin: str  # prompt, to-do, checkpoint or issue
    project: str
    at: datetime
    due: date | None = None
    thread: str = ""
    event: int | None = None
    state: str = OPEN
    set_at: datetime | None = None  # when the user last set the state
    closed_by: Activity | None = None  # a commit
    tracked_at: datetime | None = None  # when an issue last changed in its tracker

    @property
    def id(self) -> str:
        """The id is the same in a fork, after `reindex` and on another machine."""
        name = self.text.partition(" ")[0] if self.origin == ISSUE else self.text  # An issue's title may be edited.
        return "c" + hashlib.sha256(f"{self.at.timestamp()} {name}".encode()).hexdigest()[:10]


class ListedItem(NamedTuple):
    commitment: Commitment
    listed_at: datetime
    is_unfinished: bool


class OpenCommitments(NamedTuple):
    total: int
    most_urgent: list[Commitment]


_stored: keeping.Stored[str, OpenCommitments] = keeping.Stored("open commitments", OpenCommitments)


def current(project: str = "", *, only_dated: bool = False, since: datetime | None = None) -> list[Commitment]:
    """Returns the commitments with a date, the earliest first, and then the others, the newest first.

    `since` leaves out older ones that have no date, which spares reading a long history.
    """
    threads = Thread.objects.filter(is_noise=False, is_agent=False)
    wanted = catalog.current().directories(project) if project else set()
    if project:
        threads = threads.filter(project__in=among(sorted(wanted)))
    found = _from_prompts(threads)
    if not only_dated:
        found += _from_todo_lists(threads.filter(updated_at__gte=since) if since else threads)
    found += [
        commitment
        for commitment in [*_from_issues(), *_from_journal()]
        if not project or commitment.project in wanted or projects.holds(project, commitment.project)
    ]
    if since:
        found = [commitment for commitment in found if commitment.due or commitment.at >= since]
    # Of the copies in forks and imports, the first counts.
    by_id = {commitment.id: commitment for commitment in reversed(found) if commitment.due or not only_dated}
    _set_states(by_id)
    untracked = [commitment for commitment in by_id.values() if commitment.origin != ISSUE]
    _close_fulfilled([commitment for commitment in untracked if commitment.state == OPEN and commitment.project])
    return sorted(by_id.values(), key=_urgency)


def still_open(limit: int | None, *, only_dated: bool = False) -> OpenCommitments:
    """Returns the open commitments of all projects, in the order of `current`."""

    def work_out() -> OpenCommitments:
        found = [commitment for commitment in current(only_dated=only_dated) if commitment.state == OPEN]
        return OpenCommitments(len(found), found[:limit])

    changes_ahead = CommitmentChange.objects.filter(written_at__gt=datetime.now(UTC)).count()
    version = keeping.version_of_everything(), clock.zone(), changes_ahead
    return _stored.one(f"{limit} {only_dated}", version, work_out)


def due() -> list[Commitment]:
    """Returns the open commitments that are due today or earlier, the latest first."""
    dated = still_open(None, only_dated=True).most_urgent
    return [commitment for commitment in reversed(dated) if commitment.due and commitment.due <= date.today()]


def in_checkpoint(checkpoint: WrittenActivity) -> list[Commitment]:
    return [
        Commitment(sentence, CHECKPOINT, checkpoint.project, checkpoint.start, _due_date(sentence, checkpoint.start))
        for sentence in promises.in_checkpoint(masked(checkpoint.text))
    ]


def commits_since(project: str, start: datetime) -> list[Activity]:
    """Returns a project's commits, oldest first. Imported ones are all there, even those from before `start`."""
    commits = gathering.commits_in(project, start)
    directories = among(catalog.current().beside(project))
    commits += gathering.written(WrittenActivity.objects.filter(project__in=directories, kind=COMMIT))
    return sorted(commits, key=lambda commit: commit.order)


def _urgency(commitment: Commitment) -> tuple[date, float, str]:
    return commitment.due or date.max, -commitment.at.timestamp(), commitment.text


def _due_date(sentence: str, said_at: datetime) -> date | None:
    return deadlines.due(sentence, said_at.astimezone().date())


def _marked(marker: str, threads: QuerySet[Thread]) -> QuerySet[Event]:
    return Event.objects.filter(marker=marker, thread__in=threads, standing="", inherited=False, at__isnull=False)


def _with_marker(marker: str, threads: QuerySet[Thread]) -> list[int]:
    """Returns the keys of the threads that have such an event, the oldest first."""
    marked = threads.filter(pk__in=Event.objects.filter(marker=marker).values("thread"))
    return list(marked.order_by("started_at", "uid").values_list("pk", flat=True))


def _from_prompts(threads: QuerySet[Thread]) -> list[Commitment]:
    by_thread = _promised(_with_marker(Event.Marker.PROMISE, threads))
    # The date is not kept, since it depends on the caller's time zone.
    return [replace(said, due=_due_date(said.text, said.at)) for promised in by_thread for said in promised]


@keeping.per_thread
def _promised(keys: list[int]) -> dict[int, list[Commitment]]:
    found: dict[int, list[Commitment]] = {key: [] for key in keys}
    prompts = _marked(Event.Marker.PROMISE, Thread.objects.filter(pk__in=among(keys)))
    for event in prompts.select_related("thread").order_by("pk"):
        assert event.at
        thread = event.thread
        found[thread.pk] += [
            Commitment(sentence, PROMPT, thread.project, event.at, thread=thread.uid, event=event.number)
            for sentence in promises.in_prompt(masked(event.text))
        ]
    return found


def _from_todo_lists(threads: QuerySet[Thread]) -> list[Commitment]:
    """Returns the unfinished items. One counts once in a project, as the last thread to list it left it."""
    listed_at: dict[tuple[str, str], datetime] = {}  # by project and text
    unfinished: dict[tuple[str, str], Commitment] = {}
    for items in _last_listed(_with_marker(Event.Marker.TODO, threads)):
        for item in items:
            key = item.commitment.project, item.commitment.text
            if key in listed_at and listed_at[key] >= item.listed_at:
                continue
            listed_at[key] = item.listed_at
            if item.is_unfinished:
                unfinished[key] = item.commitment
            else:
                unfinished.pop(key, None)
    return [replace(commitment) for commitment in unfinished.values()]  # The caller sets the copies' states.


@keeping.per_thread
def _last_listed(keys: list[int]) -> dict[int, list[ListedItem]]:
    """Returns the items of each thread's last to-do list."""
    found: dict[int, list[ListedItem]] = {key: [] for key in keys}
    calls = _marked(Event.Marker.TODO, Thread.objects.filter(pk__in=among(keys)))
    last_calls = calls.values("thread").annotate(last=Max("pk")).values("last")
    for last_call in Event.objects.filter(pk__in=last_calls).select_related("thread"):
        thread = last_call.thread
        items = _final_list(last_call)
        is_abandoned = any(item.state == OPEN for item in items) and todos.is_passed_by(last_call)
        for item in items:
            assert item.event.at and last_call.at
            commitment = Commitment(
                masked(item.text), TODO, thread.project, item.event.at, thread=thread.uid, event=item.event.number
            )
            found[thread.pk].append(ListedItem(commitment, last_call.at, item.state == OPEN and not is_abandoned))
    return found


def _final_list(last_call: Event) -> list[todos.Todo]:
    # Most lists end finished, and then the earlier calls need not be read.
    items = todos.replayed([last_call])
    if last_call.tool.lower() in WHOLE_LIST_TOOLS and all(item.state != OPEN for item in items):
        return items
    return todos.replayed(todos.calls_of(last_call.thread).filter(at__isnull=False))


def _from_issues() -> list[Commitment]:
    """Of an issue's copies in several checkouts, the one that changed last comes first."""
    return [
        Commitment(
            text=masked(last.issue.heading),
            origin=ISSUE,
            project=last.project,
            at=last.issue.created_at,
            due=last.issue.due,
            thread=last.thread,
            event=last.event,
            state={issues.CLOSED: DONE, issues.DELETED: DROPPED}.get(last.issue.status, OPEN),
            tracked_at=last.at,
        )
        for last in sorted(issues.latest(Thread.objects.all()), key=lambda last: last.at, reverse=True)
    ]


def _from_journal() -> list[Commitment]:
    checkpoints = WrittenActivity.objects.filter(kind=CHECKPOINT)
    noted = [commitment for checkpoint in checkpoints for commitment in in_checkpoint(checkpoint)]
    imported = [
        Commitment(masked(row.text), row.origin, row.project, row.said_at, row.due, row.thread_uid)
        for row in ImportedCommitment.objects.all()
    ]
    return noted + imported


def _set_states(by_id: dict[str, Commitment]) -> None:
    # An import yields to the user's word. It sets no time, and so leaves an open one for any later commit to close.
    for imported in ImportedCommitment.objects.filter(state__in=STATES):
        if (commitment := by_id.get(imported.commitment)) and not commitment.tracked_at:
            commitment.state = imported.state
    for change in CommitmentChange.objects.filter(state__in=STATES):
        if (commitment := by_id.get(change.commitment)) and not _is_overtaken(change, commitment):
            commitment.state = change.state
            commitment.set_at = _when_set(change, commitment)


def _is_overtaken(change: CommitmentChange, commitment: Commitment) -> bool:
    return commitment.tracked_at is not None and commitment.tracked_at > change.written_at


def _when_set(change: CommitmentChange, commitment: Commitment) -> datetime:
    # Only a commit that the user had not seen may close what they reopened, whatever their clock said.
    seen = change.last_commit_at or commitment.at
    if change.written_at > datetime.now(UTC):
        return seen
    return max(change.written_at, seen)


def _close_fulfilled(waiting: list[Commitment]) -> None:
    by_project = defaultdict(list)
    for commitment in waiting:
        by_project[commitment.project].append(commitment)
    for project, commitments in by_project.items():
        commits = commits_since(project, min(commitment.at for commitment in commitments))
        if not commits:
            continue
        for commitment in commitments:
            if commit := _fulfilling(commitment, commits):
                commitment.state = DONE
                commitment.closed_by = commit


def _fulfilling(commitment: Commitment, commits: list[Activity]) -> Activity | None:
    if commitment.set_at:
        later = [commit for commit in commits if commit.start > commitment.set_at]
    else:
        said_at = commitment.at.replace(microsecond=0)  # git keeps whole seconds.
        later = [commit for commit in commits if commit.start >= said_at]
    goal = Goal.of(commitment.text)
    return next((commit for commit in later if goal.is_done_by(commit.text, commit.words)), None)
