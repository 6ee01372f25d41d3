"""Work as JSON, masked. Text and pages are made from these documents too."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any

from conversations import index
from conversations.masking import masked, masked_line
from conversations.models import Thread
from conversations.models.fields import among
from retrieval import threads
from retrieval.work import commitments
from retrieval.work.activity import CHECKPOINT, COMMIT, CONVERSATION, PLAN, TRUNKS, VISIT, Activity, foreground
from retrieval.work.commitments import OPEN, Commitment
from retrieval.work.gathering import names_a_topic
from retrieval.work.grouping import Stream
from retrieval.work.streams import Work

Document = dict[str, Any]
KEY_FILES = 8
KEY_LINKS = 5
RECENT = 6
THREADS = 5
TEXT_WIDTH = 200
TELLING = (CHECKPOINT, COMMIT, PLAN)  # what names a stream that has no conversation, the best first


class View(Work):
    @cached_property
    def now(self) -> datetime:
        return datetime.now(UTC)

    def threads_of(self, *streams: Stream) -> dict[str, Thread]:
        """Those that are in this archive, and that the grant may see."""
        ids = list({own.thread for stream in streams for own in stream.activities if own.kind == CONVERSATION})
        return {thread.uid: thread for thread in Thread.objects.filter(uid__in=among(ids))} if self.has_index else {}

    def summaries(self, streams: list[Stream]) -> list[Document]:
        known = self.threads_of(*streams)
        return [self._summary(stream, known) for stream in streams]

    def _summary(self, stream: Stream, known: dict[str, Thread]) -> Document:
        every = stream.activities
        talks = [own for own in foreground(every) if own.kind == CONVERSATION]
        branches = [own.branch for own in reversed(every) if own.branch]
        return {
            "id": masked(stream.id),
            "title": _title(stream, talks, known),
            "project": masked(stream.project),
            "branch": masked(min(branches, key=lambda branch: branch in TRUNKS, default="")) or None,
            "state": stream.state(self.now),
            "started_at": threads.iso(stream.start),
            "updated_at": threads.iso(stream.end),
            "episodes": len(stream.members),
            "commits": sum(own.kind == COMMIT for own in every),
            "threads": [
                {"thread_id": uid, "title": threads.title(known[uid]), "source": known[uid].source}
                for uid in dict.fromkeys(own.thread for own in reversed(talks))
                if uid in known
            ],
        }

    def card(self, stream: Stream) -> Document:
        every = stream.activities
        files = Counter(file for own in reversed(every) for file in (*sorted(own.changed) * 3, *sorted(own.read)))
        links = Counter(url for own in reversed(every) for url in own.urls * (1 if own.kind == VISIT else 3))
        told = [own for own in foreground(every) if own.kind in (CONVERSATION, *TELLING) and own.text]
        return self.summaries([stream])[0] | {
            "recent": [activity(own) for own in reversed((told or every)[-RECENT:])],
            "commitments": [commitment(own) for own in self.commitments_of(stream) if own.state == OPEN],
            "files": [masked(file) for file, _ in files.most_common(KEY_FILES)],
            "links": [masked(url) for url, _ in links.most_common(KEY_LINKS)],
        }

    def timeline(self, stream: Stream) -> Document:
        episodes = [
            {
                "episode": number,
                "started_at": threads.iso(member.episode.start),
                "ended_at": threads.iso(member.episode.end),
                "why": why_joined(member.why, member.shared),
                "activities": [activity(own) for own in foreground(member.episode.activities)],
            }
            for number, member in enumerate(stream.members, 1)
        ]
        return self.card(stream) | {"timeline": episodes}

    def commitments_of(self, stream: Stream) -> list[Commitment]:
        episodes = [member.episode for member in stream.members]
        return [
            own
            for own in commitments.current(stream.project, has_index=self.has_index)
            if own.project in self.directories[stream.project]
            and any(episode.start <= own.at <= episode.end for episode in episodes)
        ]


@contextmanager
def viewing() -> Iterator[View]:
    with index.reading() as has_archive:
        yield View(has_index=has_archive)


def activity(own: Activity) -> Document:
    return {
        "kind": masked(own.kind),
        "at": threads.iso(own.start),
        "text": masked_line(own.text, TEXT_WIDTH),
        "thread_id": masked(own.thread) or None,
        "event": own.event,
        "id": own.entry_id[:8] or None,
        "files": sorted(map(masked, own.changed)),
        "urls": list(map(masked, own.urls)),
    }


def commitment(own: Commitment) -> Document:
    anchor = f"#e{own.event}" if own.event else ""
    return {
        "id": own.id,
        "text": own.text,
        "state": own.state,
        "due": own.due.isoformat() if own.due else None,
        "overdue": bool(own.due and own.state == OPEN and own.due < date.today()),
        "said_at": threads.iso(own.at),
        "origin": masked(own.origin),
        "project": masked(own.project) or None,
        "thread_id": masked(own.thread) or None,
        "event": own.event,
        "url": f"{threads.viewer()}/archive/{masked(own.thread)}{anchor}" if own.thread else None,
        "closed_by": masked_line(own.closed_by.text, TEXT_WIDTH) if own.closed_by else None,
    }


def listed_commitments(project: str = "", *, every: bool = False) -> Document:
    with index.reading() as has_archive:
        found = commitments.current(project, has_index=has_archive)
    return {"commitments": [commitment(own) for own in found if every or own.state == OPEN]}


def why_joined(why: str, shared: dict[str, list[str]]) -> str:
    parts = [
        "the same conversation" if part == "conversation" else f"{part} {', '.join(features[:4])}"
        for part, features in shared.items()
        if part != "files" or "changed files" not in shared
    ]
    return masked(why + (f": {'; '.join(parts)}" if parts else ""))


def _title(stream: Stream, talks: list[Activity], known: dict[str, Thread]) -> str:
    """The user's; or that of the conversation that had most to say at the start."""
    if stream.title:
        return masked_line(stream.title, threads.TITLE_WIDTH)
    telling = [own for own in talks if names_a_topic(own.text)] or talks
    if opening := max(
        (own for own in telling if own.start <= telling[0].end), key=lambda own: len(own.words), default=None
    ):
        thread = known.get(opening.thread)
        if thread and (threads.has_name(thread) or not opening.text):
            return threads.title(thread)
        return masked_line(opening.text, threads.TITLE_WIDTH) or "(untitled)"
    first = min(stream.activities, key=lambda own: TELLING.index(own.kind) if own.kind in TELLING else len(TELLING))
    return masked_line(first.text.partition(" ")[2] if first.kind == COMMIT else first.text, threads.TITLE_WIDTH)
