"""What was done in a project, and the episodes that it falls into."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from urllib.parse import urlsplit

from conversations.lib.english.words import URL, words_of
from conversations.models.segments import GAP
from conversations.provider import fingerprint

CONVERSATION = "conversation"
COMMIT = "commit"
FILE = "file"
VISIT = "visit"
PLAN = "plan"
COPY = "copy"
WINDOW = "window"
CHECKPOINT = "checkpoint"
MARGIN = GAP / 3  # how far outside an episode something with no project may be, and still join it
SHARED_WORDS = 2  # that a copy or a window needs with an episode, to join it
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
    """One segment of a conversation, or one commit, changed file, visit, plan, copy, window or checkpoint."""

    kind: str
    project: str  # If it is empty, this belongs to whatever else went on at the time.
    start: datetime
    end: datetime
    text: str
    branch: str = ""
    thread: str = ""  # the id of the thread that holds it
    event: int | None = None  # the number of its first event
    by_sub_agent: bool = False
    changed: frozenset[str] = frozenset()
    read: frozenset[str] = frozenset()
    urls: tuple[str, ...] = ()
    words: frozenset[str] = frozenset()
    entry_id: str = ""  # if it is in the journal

    @property
    def order(self) -> tuple[object, ...]:
        return self.start, self.by_sub_agent, self.kind, self.thread, self.text, self.event or 0

    def within(self, top: str, folder: str) -> "Activity":
        """Returns this activity as part of the project `top`. It was done in that `folder` of one of its checkouts."""
        if not folder:
            return self if top == self.project else replace(self, project=top)
        changed = frozenset(f"{folder}/{file}" for file in self.changed)
        read = frozenset(f"{folder}/{file}" for file in self.read)
        return replace(self, project=top, changed=changed, read=read)


def in_order(activities: Iterable[Activity]) -> list[Activity]:
    return sorted(activities, key=attrgetter("order"))


@dataclass
class Episode:
    """A project's activity between two long pauses."""

    project: str
    start: datetime
    end: datetime
    activities: list[Activity] = field(default_factory=list)

    @cached_property
    def signature(self) -> dict[str, frozenset[str]]:
        """Holds the features by which episodes are compared, under the names in `grouping.WEIGHTS`."""
        activities = self.activities
        return {
            "branch": frozenset(activity.branch for activity in activities) - TRUNKS,
            "conversation": frozenset(activity.thread for activity in activities if activity.kind == CONVERSATION),
            "changed files": _distinctive(file for activity in activities for file in activity.changed),
            "files": _distinctive(file for activity in activities for file in activity.changed | activity.read),
            "hosts": frozenset(host_of(url) for activity in activities for url in activity.urls) - {""},
            "words": frozenset().union(*(activity.words for activity in activities)),
        }

    @cached_property
    def fingerprint(self) -> int:
        """Hashes all that bears on how it is grouped."""
        features = [sorted(part) for part in self.signature.values()]
        return fingerprint(repr([self.project, self.start.timestamp(), self.end.timestamp(), features]))


def _distinctive(files: Iterable[str]) -> frozenset[str]:
    return frozenset(file for file in set(files) if not HOUSEKEEPING.search(file))


def episodes_of(activities: Iterable[Activity], unplaced: list[Activity]) -> list[Episode]:
    """Cuts one project's activity into episodes.

    `unplaced` is what has no project, in order. It joins an episode, but never makes or prolongs one.
    """
    episodes: list[Episode] = []
    for activity in in_order(activities):
        if not episodes or activity.start - episodes[-1].end > GAP:
            episodes.append(Episode(activity.project, activity.start, activity.end))
        episodes[-1].activities.append(activity)
        episodes[-1].end = max(episodes[-1].end, activity.end)
    for episode in episodes:
        first = bisect_left(unplaced, episode.start - MARGIN, key=attrgetter("start"))
        last = bisect_right(unplaced, episode.end + MARGIN, key=attrgetter("start"))
        if nearby := unplaced[first:last]:
            episode.activities = in_order(episode.activities + _related(nearby, episode))
    return episodes


def _related(nearby: list[Activity], episode: Episode) -> list[Activity]:
    # People also bank and read the news while they work, so a visit needs a site or a word in common with the work.
    words = frozenset().union(*(activity.words for activity in episode.activities))
    hosts = {host_of(url) for activity in episode.activities for url in activity.urls}
    for visit in (activity for activity in nearby if activity.kind == VISIT):
        title_and_address = " ".join([visit.text, *visit.urls]).replace("://", " ")
        if words & words_of(title_and_address):
            hosts.update(map(host_of, visit.urls))

    def belongs(activity: Activity) -> bool:
        if activity.kind == VISIT:
            return bool(hosts & set(map(host_of, activity.urls)))
        if activity.kind in (COPY, WINDOW):
            return len(words & words_of(activity.text)) >= SHARED_WORDS
        return True

    return list(filter(belongs, nearby))


def foreground(activities: list[Activity]) -> list[Activity]:
    """Leaves out sub-agents' conversations, unless there is no other."""
    has_main = any(activity.kind == CONVERSATION and not activity.by_sub_agent for activity in activities)
    if not has_main:
        return activities
    return [activity for activity in activities if not activity.by_sub_agent]
