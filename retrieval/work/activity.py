"""What was done in a project, and the episodes that it falls into."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from urllib.parse import urlsplit

from conversations.lib.english.words import URL, words_of
from conversations.models.segments import GAP

CONVERSATION, COMMIT, FILE, VISIT, PLAN, CHECKPOINT = "conversation", "commit", "file", "visit", "plan", "checkpoint"
TRUNKS = frozenset({"", "main", "master", "trunk", "develop", "dev", "HEAD"})
# Files that any piece of work may touch.
HOUSEKEEPING = re.compile(
    r"(?i)(?:^|/)(?:(?:readme|changelog|claude|agents|gemini|todo)(?:\.\w+)?|package(?:-lock)?\.json|pyproject\.toml"
    r"|cargo\.toml|go\.(?:mod|sum)|\.gitignore|makefile|[\w-]+\.lock)$"
)


def urls_in(text: str) -> list[str]:
    return [url.rstrip(".,;:!?") for url in URL.findall(text)]


def host_of(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").removeprefix("www.")
    except ValueError:
        return ""


@dataclass(frozen=True)
class Activity:
    """One segment of a conversation, or one commit, changed file, visit, plan or checkpoint."""

    kind: str
    project: str  # If it is empty, this belongs to whatever else went on at the time.
    start: datetime
    end: datetime
    text: str
    branch: str = ""
    thread: str = ""  # the id of the thread that holds it
    event: int | None = None  # the number of its first event
    is_aside: bool = False  # a sub-agent's
    changed: frozenset[str] = frozenset()
    read: frozenset[str] = frozenset()
    urls: tuple[str, ...] = ()
    words: frozenset[str] = frozenset()
    entry: str = ""  # its id, if it is in the journal

    @property
    def order(self) -> tuple[object, ...]:
        return self.start, self.is_aside, self.kind, self.thread, self.text, self.event or 0

    def within(self, top: str) -> "Activity":
        """As part of the project `top`, which its own lies in."""
        if self.project == top:
            return self
        folder = self.project.removeprefix(f"{top}/")
        changed, read = (frozenset(f"{folder}/{file}" for file in files) for files in (self.changed, self.read))
        return replace(self, project=top, changed=changed, read=read)


@dataclass
class Episode:
    project: str
    start: datetime
    end: datetime
    activities: list[Activity] = field(default_factory=list)

    @cached_property
    def signature(self) -> dict[str, frozenset[str]]:
        every = self.activities
        return {
            "branch": frozenset(activity.branch for activity in every) - TRUNKS,
            "conversation": frozenset(activity.thread for activity in every if activity.kind == CONVERSATION),
            "changed files": _telling(file for activity in every for file in activity.changed),
            "files": _telling(file for activity in every for file in activity.changed | activity.read),
            "hosts": frozenset(host_of(url) for activity in every for url in activity.urls) - {""},
            "words": frozenset().union(*(activity.words for activity in every)),
        }


def _telling(files: Iterable[str]) -> frozenset[str]:
    return frozenset(file for file in set(files) if not HOUSEKEEPING.search(file))


def episodes_of(activities: Iterable[Activity], unplaced: list[Activity]) -> list[Episode]:
    """Of one project. What has no project, which must be in order, joins an episode but never makes or prolongs one."""
    episodes: list[Episode] = []
    for activity in sorted(activities, key=lambda activity: activity.order):
        if not episodes or activity.start - episodes[-1].end > GAP:
            episodes.append(Episode(activity.project, activity.start, activity.end))
        episodes[-1].activities.append(activity)
        episodes[-1].end = max(episodes[-1].end, activity.end)
    times = [activity.start for activity in unplaced]
    for episode in episodes if unplaced else ():
        first, last = bisect_left(times, episode.start - GAP / 3), bisect_right(times, episode.end + GAP / 3)
        episode.activities = sorted(
            [*episode.activities, *_related(unplaced[first:last], episode)], key=lambda activity: activity.order
        )
    return episodes


def _related(nearby: list[Activity], episode: Episode) -> list[Activity]:
    """People also bank and read the news while they work, so a visit needs a site or a word in common with it."""
    words = frozenset().union(*(activity.words for activity in episode.activities))
    hosts = {host_of(url) for activity in episode.activities for url in activity.urls}
    for activity in nearby:
        if activity.kind == VISIT and words & words_of(" ".join([activity.text, *activity.urls]).replace("://", " ")):
            hosts.update(map(host_of, activity.urls))
    return [own for own in nearby if own.kind != VISIT or hosts.intersection(map(host_of, own.urls))]


def foreground(activities: list[Activity]) -> list[Activity]:
    """Without sub-agents' conversations, unless there is no other."""
    has_main = any(activity.kind == CONVERSATION and not activity.is_aside for activity in activities)
    return [activity for activity in activities if not (has_main and activity.is_aside)]
