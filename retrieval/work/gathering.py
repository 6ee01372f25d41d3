"""Reads activity out of the index. The caller holds `index.reading`."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain
from pathlib import PurePosixPath
from typing import NamedTuple

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from conversations.index import keeping
from conversations.lib.english.words import words_of
from conversations.masking import masked
from conversations.models import CHANGES, OPENS_TURN, Event, Thread, Touch, addresses
from conversations.models.fields import among
from conversations.models.markers import COMMIT_OUTPUT
from conversations.models.segments import Segment
from conversations.models.threads import touches_of
from conversations.models.work import WrittenActivity
from conversations.projects import catalog
from retrieval.work.activity import COMMIT, CONVERSATION, COPY, FILE, PLAN, VISIT, WINDOW, Activity, urls_in

# The collectors' sources, and the kind of activity that each of their events is.
COLLECTED = {
    "git-commits": COMMIT,
    "file-changes": FILE,
    "browser-history": VISIT,
    "agent-plans": PLAN,
    "clipboard": COPY,
    "windows": WINDOW,
}
READ_CHARACTERS = 600  # of each prompt. The rest is usually pasted.
MAX_URLS = 10  # of a segment
MIN_TOPIC_WORDS = 2  # A prompt with fewer, such as "go on", does not say what the work is about.
SHORT_HASH = 7  # characters, with which a commit's text starts
THREADS_AT_ONCE = 200


class Prompt(NamedTuple):
    address: int
    number: int
    at: datetime | None
    text: str  # its masked start


@dataclass
class Files:
    changed: set[str] = field(default_factory=set)
    read: set[str] = field(default_factory=set)


def working_threads() -> QuerySet[Thread]:
    # A sub-agent that was sent to a work tree or a scratch folder does not make a project of it.
    parents = Thread.objects.filter(session_id=OuterRef("parent_session_id")).exclude(project=OuterRef("project"))
    conversations = Thread.objects.filter(~Exists(parents), is_noise=False).exclude(project="")
    return (conversations | Thread.objects.filter(source__in=COLLECTED)).filter(event_count__gt=0)


def _latest_of(blocks: list[dict[str, datetime]]) -> dict[str, datetime]:
    oldest_first = sorted((time, directory) for block in blocks for directory, time in block.items())
    return {directory: time for time, directory in oldest_first}


@keeping.in_blocks(_latest_of, is_quick=True)
def last_updates(threads: QuerySet[Thread]) -> dict[str, datetime]:
    """Returns when a working thread last changed in each directory."""
    dated = (working_threads() & threads).filter(updated_at__isnull=False)
    return dict(dated.values_list("project").annotate(Max("updated_at")))


def activities_in(directory: str) -> list[Activity]:
    """Returns the activity in a directory's threads."""
    keys = list(working_threads().filter(project=directory).values_list("pk", flat=True))
    return distinct(chain.from_iterable(_activities_of(keys)))


@keeping.per_thread
def _activities_of(keys: list[int]) -> dict[int, list[Activity]]:
    found = {}
    for start in range(0, len(keys), THREADS_AT_ONCE):
        batch = list(Thread.objects.filter(pk__in=keys[start : start + THREADS_AT_ONCE]))
        rows = _Rows(batch)
        for thread in batch:
            found[thread.pk] = _collected(thread, rows) if thread.source in COLLECTED else _conversation(thread, rows)
    for key, commits in zip(keys, _commits_made_in(keys), strict=True):
        found[key] += commits
    return found


@keeping.per_thread
def _commits_made_in(keys: list[int]) -> dict[int, list[Activity]]:
    found: dict[int, list[Activity]] = {key: [] for key in keys}
    events = Event.objects.filter(marker=Event.Marker.COMMIT, thread__in=among(keys), at__isnull=False)
    for event in events.select_related("thread").order_by("pk"):
        found[event.thread_id] += _commits_at(event, event.thread)
    return found


def written(rows: Iterable[WrittenActivity]) -> list[Activity]:
    """Returns the activity in checkpoints and imports."""
    activities = []
    for row in rows:
        text = masked(row.text)  # Its words are shown apart from it, where a secret would no longer be recognised.
        activity = Activity(
            kind=row.kind,
            project=row.project,
            start=row.start,
            end=row.end,
            text=text,
            branch=row.branch,
            thread=row.thread_uid,
            changed=frozenset(row.files),
            urls=tuple(row.urls or urls_in(text)),
            words=words_of(text),
            entry_id=row.entry_id,
        )
        activities.append(activity)
    return activities


def commits_in(project: str, since: datetime) -> list[Activity]:
    """Returns a project's commits, with those of a watched repository that it lies in."""
    folders_above = [str(folder) for folder in PurePosixPath(project).parents]
    watched_above = Q(source="git-commits", project__in=folders_above)
    in_project = Q(project__in=among(catalog.current().beside(project)))
    threads = working_threads().filter(in_project | watched_above, updated_at__gte=since)
    sources = dict(threads.values_list("pk", "source"))
    collected = [key for key, source in sources.items() if source == "git-commits"]
    commits = list(chain.from_iterable(_activities_of(collected)))
    commits += [commit for commit in chain.from_iterable(_commits_made_in(sources)) if commit.start >= since]
    return distinct(commits)


def distinct(activities: Iterable[Activity]) -> list[Activity]:
    """Keeps the fullest copy of each activity.

    A commit may be in a transcript, in its forks, and in the collector's record, which has its files.
    """

    def fullest_first(activity: Activity) -> tuple[object, ...]:
        return not activity.changed, activity.event is None, activity.order

    kept: dict[object, Activity] = {}
    for activity in sorted(activities, key=fullest_first):
        kept.setdefault(_identity(activity), activity)
    return list(kept.values())


def _identity(activity: Activity) -> object:
    if activity.kind == COMMIT:
        return activity.text[:SHORT_HASH]
    if activity.kind == CONVERSATION:
        return activity.kind, activity.start, activity.thread
    return activity.kind, activity.start, activity.thread, activity.text


class _Rows:
    """What is needed of some threads, by each thread's key, read in two queries."""

    def __init__(self, threads: list[Thread]) -> None:
        self.prompts: dict[int, list[Prompt]] = defaultdict(list)
        self.touches: dict[int, list[tuple[int, str, str]]] = defaultdict(list)
        keys = [thread.pk for thread in threads]
        events = Event.objects.filter(thread__in=among(keys))
        prompts = events.filter(OPENS_TURN).exclude(label="command")
        for address, number, at, text in sorted(prompts.values_list("pk", "number", "at", "text")):
            prompt = Prompt(address, number, at, masked(text, 0, READ_CHARACTERS))
            self.prompts[addresses.thread_of(address)].append(prompt)
        touches = Touch.objects.filter(pk__in=touches_of(keys), operation__in=[*CHANGES, "read"])
        for address, path, operation in touches.values_list("event", "path", "operation"):
            self.touches[addresses.thread_of(address)].append((address, path, operation))

    def files(self, thread: Thread, group_of: Callable[[int], int]) -> dict[int, Files]:
        """Returns the files of its project that a thread touched, grouped by a function of the event's address."""
        groups: dict[int, Files] = defaultdict(Files)
        top = f"{thread.project.rstrip('/')}/"
        for address, path, operation in self.touches[thread.pk]:
            if path.startswith(top):
                files = groups[group_of(address)]
                paths = files.read if operation == "read" else files.changed
                paths.add(path.removeprefix(top))
        return groups


def _conversation(thread: Thread, rows: _Rows) -> list[Activity]:
    """Returns an activity for each segment of a thread."""
    segments = [Segment(*stored) for stored in thread.segments]
    starts = [addresses.event(thread.pk, segment.position) for segment in segments]

    def segment_of(address: int) -> int:
        return bisect_right(starts, address) - 1

    prompts_by_segment: dict[int, list[Prompt]] = defaultdict(list)
    for prompt in rows.prompts[thread.pk]:
        prompts_by_segment[segment_of(prompt.address)].append(prompt)
    files_by_segment = rows.files(thread, segment_of)
    activities: list[Activity] = []
    for place, segment in enumerate(segments):
        prompts = prompts_by_segment[place]
        files = files_by_segment[place]
        if not (prompts or files.changed):
            continue  # The harness was only opened.
        opening = _opening(prompts)
        title = "" if activities else masked(thread.title, 0, 200)
        said = "\n".join([title] + [prompt.text for prompt in prompts])
        activity = Activity(
            kind=CONVERSATION,
            project=thread.project,
            start=datetime.fromtimestamp(segment.start, UTC),
            end=datetime.fromtimestamp(segment.end, UTC),
            text=opening.text if opening else "",
            branch=segment.branch,
            thread=thread.uid,
            event=opening.number if opening else None,
            by_sub_agent=thread.is_agent,
            changed=frozenset(files.changed),
            read=frozenset(files.read),
            urls=tuple(dict.fromkeys(urls_in(said)))[:MAX_URLS],
            words=frozenset() if thread.is_agent else words_of(said),
        )
        activities.append(activity)
    return activities


def names_a_topic(text: str) -> bool:
    return len(words_of(text)) >= MIN_TOPIC_WORDS


def _opening(prompts: list[Prompt]) -> Prompt | None:
    """Returns the first prompt that names a topic, or else the first."""
    if not prompts:
        return None
    return next((prompt for prompt in prompts if names_a_topic(prompt.text)), prompts[0])


def _commits_at(event: Event, thread: Thread) -> list[Activity]:
    assert event.at
    return [
        Activity(
            kind=COMMIT,
            project=thread.project,
            start=event.at,
            end=event.at,
            text=f"{sha[:SHORT_HASH]} {subject}",
            branch=branch,
            thread=thread.uid,
            event=event.number,
            words=words_of(subject),
        )
        for branch, sha, subject in COMMIT_OUTPUT.findall(masked(event.text))
    ]


def _collected(thread: Thread, rows: _Rows) -> list[Activity]:
    """Returns an activity for each record of a collector.

    A record is stored as a prompt: its title, and on the next line a commit's branch or a visit's address.
    """
    kind = COLLECTED[thread.source]
    files_by_address = rows.files(thread, lambda address: address)
    activities = []
    for record in rows.prompts[thread.pk]:
        if not record.at:
            continue
        title, _, rest = record.text.partition("\n")
        detail, _, _ = rest.partition("\n")
        topic = {COMMIT: title[SHORT_HASH + 1 :], PLAN: title}.get(kind, "")
        activity = Activity(
            kind=kind,
            project=thread.project,
            start=record.at,
            end=record.at,
            text=title,
            branch=detail.removeprefix("on ") if kind == COMMIT and detail.startswith("on ") else "",
            thread=thread.uid,
            event=record.number,
            changed=frozenset(files_by_address[record.address].changed),
            urls=(detail,) if kind == VISIT and detail else (),
            words=words_of(topic),
        )
        activities.append(activity)
    return activities
