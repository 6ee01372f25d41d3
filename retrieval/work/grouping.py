"""Joins a project's episodes into workstreams. It takes them in order of time, so new work never regroups old."""

import hashlib
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from conversations.models.work import StreamCorrection
from conversations.provider import moment
from retrieval.work.activity import Activity, Episode

STALE_AFTER = timedelta(days=7)
ARCHIVED_AFTER = timedelta(days=30)
ACTIVE = "active"
STALE = "stale"
ARCHIVED = "archived"
STATES = (ACTIVE, STALE, ARCHIVED)
# What each part of a signature is worth if two episodes have it all in common.
WEIGHTS = {"conversation": 0.6, "branch": 0.6, "changed files": 0.4, "files": 0.3, "words": 0.7, "hosts": 0.15}
DECISIVE = ("conversation", "branch")  # One in common is as good as all.
OTHER_BRANCH = 0.3  # is taken off if each is on a branch of its own
MIN_WORD_PAIRS = 16  # One word in common between two short prompts says little.
THRESHOLD = 0.25
COMPARED_EPISODES = 4
COMPARED_STREAMS = 20  # the latest of each
NAMED_FEATURES = 4  # of each part of a signature, to say why an episode is in its stream


@dataclass
class Member:
    """An episode in a stream, and why it is there."""

    episode: Episode
    why: str
    shared: dict[str, list[str]] = field(default_factory=dict)  # by part of the signature


class Placement(NamedTuple):
    """Where a grouping put an episode. It is all that a later grouping needs, to put it there again."""

    episode: int  # its fingerprint
    stream: str
    why: str
    shared: dict[str, list[str]]


class Standing(NamedTuple):
    """What a stream's state depends on, besides the time."""

    idle_since: datetime
    is_archived: bool

    def state(self, now: datetime) -> str:
        idle = now - self.idle_since
        # The user's last word holds, whatever the clock said when it was given.
        if idle > ARCHIVED_AFTER or self.is_archived:
            return ARCHIVED
        return STALE if idle > STALE_AFTER else ACTIVE


@dataclass(eq=False)
class Stream:
    """A workstream: the episodes of one piece of work."""

    id: str
    project: str
    members: list[Member] = field(default_factory=list)
    title: str = ""  # if the user gave one
    archived_at: datetime | None = None
    reopened_at: datetime | None = None

    @property
    def start(self) -> datetime:
        return self.members[0].episode.start

    @property
    def end(self) -> datetime:
        return self.members[-1].episode.end

    @property
    def activities(self) -> list[Activity]:
        return [activity for member in self.members for activity in member.episode.activities]

    @property
    def standing(self) -> Standing:
        return Standing(max(self.end, self.reopened_at or self.end), is_archived=bool(self.archived_at))

    def state(self, now: datetime) -> str:
        return self.standing.state(now)

    def was_open(self, then: datetime) -> bool:
        if self.archived_at and self.archived_at <= then:
            return False
        reopened = self.reopened_at if self.reopened_at and self.reopened_at <= then else self.end
        return then - max(self.end, reopened) <= ARCHIVED_AFTER


def id_prefix(project: str) -> str:
    """Returns how the ids of a project's streams start, so that finding one does not take grouping them all."""
    return f"w{_hash(project)[:3]}"


def new_id(project: str, seed: str) -> str:
    return id_prefix(project) + _hash(project + seed)[:7]


def streams_of(
    episodes: list[Episode], corrections: Iterable[StreamCorrection], earlier: Iterable[Placement] = ()
) -> list[Stream]:
    """Groups one project's episodes. They and the corrections are in order of time.

    `earlier` is from a grouping with the same corrections. It still holds up to the first episode that has changed.
    """
    if not episodes:
        return []
    pinned = _pinned(episodes, corrections)
    settled = _settled(episodes, earlier)
    streams: dict[str, Stream] = {}
    spread = _Spread()
    for place, episode in enumerate(episodes):
        if place < len(settled):
            name, member = settled[place]
            stream = pinned.get(place) or streams.get(name) or Stream(name, episode.project)
        elif place in pinned:
            stream = pinned[place]
            member = Member(episode, "you placed it here")
        else:
            recent = list(streams.values())[-COMPARED_STREAMS:]
            candidates = [stream for stream in recent if stream.was_open(episode.start)]
            stream, member = _best(episode, candidates, spread)
        stream.members.append(member)
        stream = streams.pop(stream.id, stream)
        streams[stream.id] = stream  # The last to be joined comes last.
        spread.add(stream, member.episode)
    return list(streams.values())


def placements(streams: list[Stream]) -> list[Placement]:
    """Returns one for each episode, in order of time."""
    placed = [(stream.id, member) for stream in streams for member in stream.members]
    placed.sort(key=lambda pair: pair[1].episode.start)
    return [Placement(member.episode.fingerprint, name, member.why, member.shared) for name, member in placed]


def _settled(episodes: list[Episode], earlier: Iterable[Placement]) -> list[tuple[str, Member]]:
    """Returns the id of its stream, and its membership, for each episode before the first that has changed."""
    settled = []
    for placement, episode in zip(earlier, episodes, strict=False):
        if placement.episode != episode.fingerprint:
            break
        settled.append((placement.stream, Member(episode, placement.why, placement.shared)))
    return settled


def _pinned(episodes: list[Episode], corrections: Iterable[StreamCorrection]) -> dict[int, Stream]:
    """Returns the streams in which the user has put episodes, by each episode's place in the list."""
    project = episodes[0].project
    ends = [episode.end for episode in episodes]
    named: dict[str, Stream] = {}
    pinned: dict[int, Stream] = {}
    for correction in corrections:
        stream = named.setdefault(correction.stream, Stream(correction.stream, project))
        _correct(stream, correction)
        for time in _episode_times(correction):
            place = bisect_left(ends, time)
            if place < len(episodes) and episodes[place].start <= time:
                pinned[place] = stream
    return pinned


def _episode_times(correction: StreamCorrection) -> list[datetime]:
    return [time for time in map(moment, correction.episodes) if time]


def _correct(stream: Stream, correction: StreamCorrection) -> None:
    if correction.title is not None:
        stream.title = correction.title
    if correction.is_archived is None:
        return
    now = datetime.now(UTC)
    # It counts from no time in the future, and if possible from none before what its writer had seen.
    at = correction.horizon if correction.horizon <= now else min(correction.written_at, now)
    if correction.is_archived:
        # If its clock was ahead, all that is known is that it came after the episodes that it names.
        stream.archived_at = at if at < now else max(_episode_times(correction), default=at)
        stream.reopened_at = None
    else:
        stream.archived_at = None
        stream.reopened_at = at


class _Spread:
    """In how many streams each file, host and word has been. One that is in many says little."""

    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = {part: Counter() for part in WEIGHTS}
        self.seen: dict[tuple[str, str], set[str]] = {}

    def add(self, stream: Stream, episode: Episode) -> None:
        for part, features in episode.signature.items():
            seen = self.seen.setdefault((stream.id, part), set())
            self.counts[part].update(features - seen)
            seen |= features


def _best(episode: Episode, streams: list[Stream], spread: _Spread) -> tuple[Stream, Member]:
    """Returns the stream with the most similar recent episode, or a new one."""
    best_score = THRESHOLD
    chosen = None
    for stream in streams:
        for member in stream.members[-COMPARED_EPISODES:]:
            score = _similarity(episode, member.episode, spread)
            if score >= best_score:
                best_score = score
                chosen = stream, member.episode
    if chosen is None:
        fresh = Stream(new_id(episode.project, episode.start.isoformat()), episode.project)
        return fresh, Member(episode, "nothing open was like it")
    stream, similar = chosen
    common = {part: episode.signature[part] & similar.signature[part] for part in WEIGHTS}
    shared = {part: sorted(features)[:NAMED_FEATURES] for part, features in common.items() if features}
    return stream, Member(episode, "it is like an earlier episode", shared)


def _similarity(new: Episode, old: Episode, spread: _Spread) -> float:
    score = 0.0
    for part, weight in WEIGHTS.items():
        ours = new.signature[part]
        theirs = old.signature[part]
        shared = ours & theirs
        if shared and part in DECISIVE:
            score += weight
        elif shared:
            # A cosine. Summed exactly, because a set's order differs from one run to the next.
            worth = math.fsum(spread.counts[part][feature] ** -0.5 for feature in shared)
            pairs = len(ours) * len(theirs)
            if part == "words":
                pairs = max(pairs, MIN_WORD_PAIRS)
            score += weight * worth / math.sqrt(pairs)
        elif part == "branch" and ours and theirs:
            score -= OTHER_BRANCH
    return score


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
