"""Reads activity out of the index. The caller holds `index.reading`."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import PurePosixPath

from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Sum
from django.db.models.expressions import RawSQL

from conversations import index, journal
from conversations.lib.english.words import words_of
from conversations.masking import masked
from conversations.models import CHANGES, OPENS_TURN, Event, Thread, Touch, addresses
from conversations.models.fields import among
from conversations.models.markers import COMMIT_OUTPUT
from conversations.models.segments import Segment
from retrieval.work.activity import COMMIT, CONVERSATION, FILE, PLAN, VISIT, Activity, urls_in

# The collectors' sources, and the kind of activity that each of their events is.
COLLECTED = {"git-commits": COMMIT, "file-changes": FILE, "browser-history": VISIT, "agent-plans": PLAN}
READ_CHARACTERS = 600  # of each prompt. The rest is usually pasted.
MAX_URLS = 10  # of a segment
MIN_TELLING_WORDS = 2
HOME = re.compile(r"/(?:root|(?:home|Users)/[^/]+)?")
THREADS_AT_ONCE = 200
TOUCHES = f"""
    SELECT touch.id FROM json_each(%s) CROSS JOIN conversations_touch AS touch
    ON event_id BETWEEN value << {addresses.POSITION_BITS} AND (value + 1 << {addresses.POSITION_BITS}) - 1"""
Files = dict[int, tuple[set[str], set[str]]]  # changed and read, by event


@journal.folding
def _remembered(_: list[journal.Entry]) -> dict[str, tuple[object, list[Activity]]]:
    """By thread id. It is emptied when the journal changes, as it does when anything is forgotten."""
    return {}


def working_threads() -> QuerySet[Thread]:
    # A sub-agent that was sent to a work tree or a scratch folder does not make a project of it.
    parents = Thread.objects.filter(session_id=OuterRef("parent_session_id")).exclude(project=OuterRef("project"))
    told = Thread.objects.filter(~Exists(parents), is_noise=False).exclude(project="")
    return (told | Thread.objects.filter(source__in=COLLECTED)).filter(event_count__gt=0)


def repositories() -> set[str]:
    """The projects that are known to be in git. A home directory that is, for its dot files, is not one."""
    in_git = working_threads().filter(Q(source="git-commits") | ~Q(branch__in=("", "HEAD")))
    return {project for project in in_git.values_list("project", flat=True).distinct() if not HOME.fullmatch(project)}


def version_of(projects: list[str]) -> object:
    """It changes whenever their activity may have."""
    totals = Thread.objects.filter(project__in=among(projects)).aggregate(Sum("event_count"), Max("updated_at"))
    return index.identity(), totals


def activities_in(project: str) -> list[Activity]:
    def version(thread: Thread) -> object:
        return index.identity(), thread.event_count, thread.updated_at

    remembered, threads = _remembered(), list(working_threads().filter(project=project))
    unread = [thread for thread in threads if remembered.get(thread.uid, (None,))[0] != version(thread)]
    for start in range(0, len(unread), THREADS_AT_ONCE):
        rows = _Rows([thread.pk for thread in unread[start : start + THREADS_AT_ONCE]])
        for thread in unread[start : start + THREADS_AT_ONCE]:
            own = _collected(thread, rows) if thread.source in COLLECTED else _segments(thread, rows)
            made = [commit for event in rows.commits[thread.pk] for commit in _commits_at(event, thread)]
            remembered[thread.uid] = version(thread), [*own, *made]
    return distinct(own for thread in threads for own in remembered[thread.uid][1])


def commits_in(project: str, since: datetime) -> list[Activity]:
    """With those of a watched repository that the project lies in."""
    above = Q(source="git-commits", project__in=[str(folder) for folder in PurePosixPath(project).parents])
    threads = working_threads().filter(Q(project=project) | above, updated_at__gte=since)
    collected = list(threads.filter(source="git-commits"))
    rows = _Rows([thread.pk for thread in collected])
    found = [commit for thread in collected for commit in _collected(thread, rows)]
    events = Event.objects.filter(marker=Event.Marker.COMMIT, thread__in=threads, at__gte=since).select_related(
        "thread"
    )
    return distinct([*found, *(commit for event in events for commit in _commits_at(event, event.thread))])


def distinct(activities: Iterable[Activity]) -> list[Activity]:
    """A commit may be in a transcript, in its forks, and in the collector's record, which has its files."""
    kept: dict[object, Activity] = {}
    for activity in sorted(
        activities, key=lambda activity: (not activity.changed, activity.event is None, activity.order)
    ):
        own = activity.kind, activity.start, activity.thread, activity.text * (activity.kind != CONVERSATION)
        kept.setdefault(activity.text[:7] if activity.kind == COMMIT else own, activity)
    return list(kept.values())


class _Rows:
    """What is needed of some threads, by their keys, in three queries."""

    def __init__(self, keys: list[int]) -> None:
        self.prompts: dict[int, list[tuple[int, int, datetime | None, str]]] = defaultdict(list)
        self.touches: dict[int, list[tuple[int, str, str]]] = defaultdict(list)
        self.commits: dict[int, list[Event]] = defaultdict(list)
        if not keys:
            return
        events = Event.objects.filter(thread__in=among(keys))
        prompts = events.filter(OPENS_TURN).exclude(label="command").values_list("pk", "number", "at", "text")
        for key, number, at, text in sorted(prompts):
            self.prompts[addresses.thread_of(key)].append((key, number, at, masked(text, 0, READ_CHARACTERS)))
        touches = Touch.objects.filter(pk__in=RawSQL(TOUCHES, [str(keys)]), operation__in=(*CHANGES, "read"))
        for touch in touches.values_list("event", "path", "operation"):
            self.touches[addresses.thread_of(touch[0])].append(touch)
        for event in events.filter(marker=Event.Marker.COMMIT, at__isnull=False):
            self.commits[event.thread_id].append(event)

    def files(self, thread: Thread, place_of: Callable[[int], int]) -> Files:
        """Those inside the project, by their paths within it."""
        files: Files = defaultdict(lambda: (set(), set()))
        top = f"{thread.project.rstrip('/')}/"
        for event, path, operation in self.touches[thread.pk]:
            if path.startswith(top):
                files[place_of(event)][operation == "read"].add(path.removeprefix(top))
        return files


def _segments(thread: Thread, rows: _Rows) -> list[Activity]:
    starts = [addresses.event(thread.pk, Segment(*segment).position) for segment in thread.segments]
    prompts: dict[int, list[tuple[int | None, str]]] = defaultdict(list)
    for key, event, _, opening in rows.prompts[thread.pk]:
        prompts[bisect_right(starts, key) - 1].append((event, opening))
    files = rows.files(thread, lambda event: bisect_right(starts, event) - 1)
    found: list[Activity] = []
    for place, (_, start, end, branch) in enumerate(thread.segments):
        said, (changed, read) = prompts[place], files[place]
        if not (said or changed):
            continue  # The harness was only opened.
        number, text = next(
            (prompt for prompt in said if len(words_of(prompt[1])) >= MIN_TELLING_WORDS), (said or [(None, "")])[0]
        )
        everything = "\n".join([masked(thread.title, 0, 200) * (not found), *(text for _, text in said)])
        found.append(
            Activity(
                *(CONVERSATION, thread.project, _time(start), _time(end), text, branch, thread.uid, number),
                is_aside=thread.is_agent,
                changed=frozenset(changed),
                read=frozenset(read),
                urls=tuple(dict.fromkeys(urls_in(everything)))[:MAX_URLS],
                words=frozenset() if thread.is_agent else words_of(everything),
            )
        )
    return found


def _commits_at(event: Event, thread: Thread) -> list[Activity]:
    assert event.at
    return [
        Activity(
            *(COMMIT, thread.project, event.at, event.at, f"{sha[:7]} {subject}", branch, thread.uid, event.number),
            words=words_of(subject),
        )
        for branch, sha, subject in COMMIT_OUTPUT.findall(masked(event.text))
    ]


def _collected(thread: Thread, rows: _Rows) -> list[Activity]:
    """Each record is a prompt: its title, and on the next line a commit's branch or a visit's address."""
    kind, files, found = COLLECTED[thread.source], rows.files(thread, lambda event: event), []
    for key, number, at, text in rows.prompts[thread.pk]:
        first, second, *_ = *text.split("\n"), ""
        if at:
            found.append(
                Activity(
                    *(kind, thread.project, at, at, first),
                    branch=second.removeprefix("on ") if kind == COMMIT and second.startswith("on ") else "",
                    thread=thread.uid,
                    event=number,
                    changed=frozenset(files[key][0]),
                    urls=(second,) * bool(second) if kind == VISIT else (),
                    words=words_of({COMMIT: first[8:], PLAN: first}.get(kind, "")),
                )
            )
    return found


def _time(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
