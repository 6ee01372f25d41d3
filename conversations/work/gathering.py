"""Reads activity out of the index. The caller holds `index.reading`."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet

from conversations import addresses, journal
from conversations.masking import shown
from conversations.models import CHANGES, OPENS_TURN, Event, Thread, Touch
from conversations.work import cues
from conversations.work.activity import COMMIT, CONVERSATION, FILE, PLAN, VISIT, Activity, urls_in, words_of
from conversations.work.sittings import POSITION

# The collectors' sources, and the kind of activity that each of their events is.
COLLECTED = {"git-commits": COMMIT, "file-changes": FILE, "browser-history": VISIT, "agent-plans": PLAN}
READ_CHARACTERS = 600  # of each prompt. The rest is usually pasted.
MAX_URLS = 10  # of a sitting
MIN_TELLING_WORDS = 2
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


def activities_in(project: str) -> list[Activity]:
    remembered, found = _remembered(), []
    for thread in working_threads().filter(project=project):
        version = getattr(connection, "index_identity", None), thread.event_count, thread.updated_at
        if remembered.get(thread.uid, (None,))[0] != version:
            own = _collected(thread) if thread.source in COLLECTED else [*_sittings(thread), *_made_commits(thread)]
            remembered[thread.uid] = version, own
        found += remembered[thread.uid][1]
    return distinct(found)


def commits_in(project: str, since: datetime) -> list[Activity]:
    threads = working_threads().filter(project=project, updated_at__gte=since)
    found = [commit for thread in threads.filter(source="git-commits") for commit in _collected(thread)]
    events = Event.objects.filter(cue=cues.COMMIT, thread__in=threads, at__gte=since).select_related("thread")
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


def _sittings(thread: Thread) -> list[Activity]:
    starts = [addresses.event(thread.pk, sitting[POSITION]) for sitting in thread.sittings]
    prompts: dict[int, list[tuple[int | None, str]]] = defaultdict(list)
    rows = Event.objects.filter(OPENS_TURN, thread=thread).exclude(label="command").order_by("pk")
    for key, event, whole in rows.values_list("pk", "number", "text"):
        prompts[bisect_right(starts, key) - 1].append((event, shown(whole, 0, READ_CHARACTERS)))
    files = _files(thread, lambda event: bisect_right(starts, event) - 1)
    found: list[Activity] = []
    for place, (_, start, end, branch) in enumerate(thread.sittings):
        said, (changed, read) = prompts[place], files[place]
        if not (said or changed):
            continue  # The harness was only opened.
        number, text = next(
            (prompt for prompt in said if len(words_of(prompt[1])) >= MIN_TELLING_WORDS), (said or [(None, "")])[0]
        )
        everything = "\n".join([shown(thread.title, 0, 200) * (not found), *(text for _, text in said)])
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


def _made_commits(thread: Thread) -> list[Activity]:
    events = Event.objects.filter(cue=cues.COMMIT, thread=thread, at__isnull=False)
    return [commit for event in events for commit in _commits_at(event, thread)]


def _commits_at(event: Event, thread: Thread) -> list[Activity]:
    assert event.at
    return [
        Activity(
            *(COMMIT, thread.project, event.at, event.at, f"{sha[:7]} {subject}", branch, thread.uid, event.number),
            words=words_of(subject),
        )
        for branch, sha, subject in cues.COMMITTED.findall(shown(event.text))
    ]


def _collected(thread: Thread) -> list[Activity]:
    kind, files, found = COLLECTED[thread.source], _files(thread, lambda event: event), []
    for event in thread.events.order_by("pk"):
        first, _, rest = shown(event.text, 0, READ_CHARACTERS).partition("\n")
        second = rest.partition("\n")[0]
        if event.at:
            found.append(
                Activity(
                    *(kind, thread.project, event.at, event.at, first),
                    branch=second.removeprefix("on ") if kind == COMMIT and second.startswith("on ") else "",
                    thread=thread.uid,
                    event=event.number,
                    changed=frozenset(files[event.pk][0]),
                    urls=(second,) if kind == VISIT else (),
                    words=words_of({COMMIT: first[8:], PLAN: first}.get(kind, "")),
                )
            )
    return found


def _files(thread: Thread, place_of: Callable[[int], int]) -> Files:
    """Those inside the project, by their paths within it."""
    first, last = addresses.events_of(thread.pk)
    touches = Touch.objects.filter(event__gte=first, event__lte=last, operation__in=(*CHANGES, "read"))
    files: Files = defaultdict(lambda: (set(), set()))
    for event, path, operation in touches.values_list("event", "path", "operation"):
        if path.startswith(top := f"{thread.project.rstrip('/')}/"):
            files[place_of(event)][operation == "read"].add(path.removeprefix(top))
    return files


def _time(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
