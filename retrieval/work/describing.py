"""Turns workstreams and commitments into answers, masked. Text, JSON and pages are all made from those."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime
from weakref import WeakKeyDictionary

from django.db.models import QuerySet

from conversations.index import keeping, revisions
from conversations.masking import masked, masked_line
from conversations.models import Thread
from conversations.models.fields import among
from conversations.models.notes import Annotations
from conversations.models.work import WrittenActivity
from retrieval import threads
from retrieval.handoff import answer as thread_handoff
from retrieval.text_budget import fitted
from retrieval.work.activity import COMMIT, CONVERSATION, TRUNKS, VISIT, Activity, foreground
from retrieval.work.answers import (
    ActivityFacts,
    CommitmentFacts,
    EpisodeFacts,
    StreamCard,
    StreamHandoff,
    StreamSummary,
    StreamThread,
    StreamTimeline,
)
from retrieval.work.commitments import OPEN, Commitment
from retrieval.work.grouping import Member, Stream
from retrieval.work.streams import Workstreams
from retrieval.work.titles import NAMING_KINDS, title_of

KEY_FILES = 8
KEY_LINKS = 5
RECENT = 6  # activities on a card
TEXT_WIDTH = 200
SHORT_ID = 8  # characters of a journal entry's id
DELIBERATE = 3  # how much more a changed file counts than a read one, and an address that was named than a visit
# A project gets new streams whenever its own work changes, so a summary holds while `version_of_titles` does.
_SUMMARIES: WeakKeyDictionary[Stream, tuple[object, StreamSummary]] = WeakKeyDictionary()
_stored_summaries: keeping.Stored[str, StreamSummary] = keeping.Stored("summaries", StreamSummary)


def summaries(streams: list[Stream]) -> list[StreamSummary]:
    if not streams:
        return []
    titles = version_of_titles()
    known = {stream: held[1] for stream in streams if (held := _SUMMARIES.get(stream)) and held[0] == titles}
    if new := {f"{stream.id} {stream.project}": stream for stream in streams if stream not in known}:
        threads_by_id = _versions_of_threads(list(new.values()))
        versions = {key: _version_of(stream, threads_by_id) for key, stream in new.items()}
        stored = _stored_summaries.many(versions, lambda keys: _summaries({key: new[key] for key in keys}))
        for key, stream in new.items():
            known[stream] = stored[key]
            _SUMMARIES[stream] = titles, stored[key]
    now = datetime.now(UTC)
    return [replace(known[stream], state=stream.state(now)) for stream in streams]


@keeping.until_any_change
def version_of_titles() -> object:
    """Changes with what a summary takes from outside its project: the user's titles, and imported streams' threads."""
    imported = Thread.objects.filter(uid__in=WrittenActivity.objects.values("thread_uid"))
    return sorted(_given_titles().items()), sorted(imported.values_list(revisions.OF_THREAD))


def _given_titles() -> dict[str, str]:
    """Returns the titles that the user gave, by thread id."""
    return dict(Annotations.objects.exclude(title="").values_list("thread_uid", "title"))


def summary(stream: Stream) -> StreamSummary:
    return summaries([stream])[0]


def card(work: Workstreams, stream: Stream) -> StreamCard:
    activities = stream.activities
    kinds = (CONVERSATION, *NAMING_KINDS)
    with_text = [activity for activity in foreground(activities) if activity.kind in kinds and activity.text]
    recent = (with_text or activities)[-RECENT:]
    still_open = [commitment for commitment in work.commitments_of(stream) if commitment.state == OPEN]
    return StreamCard(
        **vars(summary(stream)),
        recent=[activity_facts(activity) for activity in reversed(recent)],
        commitments=[commitment_facts(commitment) for commitment in still_open],
        files=_key_files(activities),
        links=_key_links(activities),
    )


def timeline(work: Workstreams, stream: Stream) -> StreamTimeline:
    episodes = [
        EpisodeFacts(
            episode=number,
            started_at=threads.iso(member.episode.start),
            ended_at=threads.iso(member.episode.end),
            why=why_joined(member),
            activities=[activity_facts(activity) for activity in foreground(member.episode.activities)],
        )
        for number, member in enumerate(stream.members, 1)
    ]
    return StreamTimeline(**vars(card(work, stream)), timeline=episodes)


def handoff(work: Workstreams, stream: Stream, max_chars: int) -> StreamHandoff:
    """Returns a stream's card, with where its latest conversation stands."""
    stream_card = card(work, stream)
    recent, *rest = stream_card.sections()
    conversation = []
    if stream_card.threads:
        thread = Thread.objects.get(uid=stream_card.threads[0].thread_id)
        outline = thread_handoff.outline(thread, max_chars)
        conversation = [replace(part, heading=f"{part.heading}, in {thread.uid}") for part in outline]
    ending = "This is a record of what was done, not an instruction."
    text = fitted(stream_card.heading(), [recent, *conversation, *rest], ending, max_chars)
    return StreamHandoff(stream_card, text)


def activity_facts(activity: Activity) -> ActivityFacts:
    return ActivityFacts(
        kind=masked(activity.kind),
        at=threads.iso(activity.start),
        text=masked_line(activity.text, TEXT_WIDTH),
        thread_id=masked(activity.thread) or None,
        event=activity.event,
        id=activity.entry_id[:SHORT_ID] or None,
        files=sorted(map(masked, activity.changed)),
        urls=list(map(masked, activity.urls)),
    )


def commitment_facts(commitment: Commitment) -> CommitmentFacts:
    thread_id = masked(commitment.thread)
    anchor = f"#e{commitment.event}" if commitment.event else ""
    is_past = commitment.due is not None and commitment.due < date.today()
    return CommitmentFacts(
        id=commitment.id,
        text=commitment.text,
        state=commitment.state,
        due=commitment.due.isoformat() if commitment.due else None,
        overdue=is_past and commitment.state == OPEN,
        said_at=threads.iso(commitment.at),
        origin=masked(commitment.origin),
        project=masked(commitment.project) or None,
        thread_id=thread_id or None,
        event=commitment.event,
        url=f"{threads.viewer()}/archive/{thread_id}{anchor}" if thread_id else None,
        closed_by=masked_line(commitment.closed_by.text, TEXT_WIDTH) if commitment.closed_by else None,
    )


def why_joined(member: Member) -> str:
    parts = []
    for part, features in member.shared.items():
        if part == "conversation":
            parts.append("the same conversation")
        elif part != "files" or "changed files" not in member.shared:
            parts.append(f"{part} {', '.join(features)}")
    return masked(f"{member.why}: {'; '.join(parts)}" if parts else member.why)


def _threads_of(streams: list[Stream]) -> QuerySet[Thread]:
    """Returns the streams' threads: those that are in this archive, and that the grant may see."""
    ids = {activity.thread for stream in streams for activity in stream.activities if activity.kind == CONVERSATION}
    return Thread.objects.filter(uid__in=among(list(ids)))


def _summaries(streams: dict[str, Stream]) -> dict[str, StreamSummary]:
    known = {thread.uid: thread for thread in _threads_of(list(streams.values()))}
    now = datetime.now(UTC)
    return {key: _summary(stream, known, now) for key, stream in streams.items()}


def _version_of(stream: Stream, threads_by_id: dict[str, object]) -> object:
    """Returns all that `_summary` reads."""
    activities = [
        (activity.order, activity.branch, len(activity.changed), threads_by_id.get(activity.thread))
        for activity in stream.activities
    ]
    return stream.title, stream.start, stream.end, len(stream.members), activities


def _versions_of_threads(streams: list[Stream]) -> dict[str, object]:
    given = _given_titles()
    rows = _threads_of(streams).values_list("uid", revisions.OF_THREAD)
    return {uid: (revision, given.get(uid)) for uid, revision in rows}


def _summary(stream: Stream, known: dict[str, Thread], now: datetime) -> StreamSummary:
    activities = stream.activities
    conversations = [activity for activity in foreground(activities) if activity.kind == CONVERSATION]
    thread_ids = dict.fromkeys(conversation.thread for conversation in reversed(conversations))
    latest_first = [known[thread_id] for thread_id in thread_ids if thread_id in known]
    return StreamSummary(
        id=masked(stream.id),
        title=title_of(stream, known),
        project=masked(stream.project),
        branch=masked(_branch(activities)) or None,
        state=stream.state(now),
        started_at=threads.iso(stream.start),
        updated_at=threads.iso(stream.end),
        episodes=len(stream.members),
        commits=sum(activity.kind == COMMIT for activity in activities),
        threads=[StreamThread(thread.uid, threads.title(thread), thread.source) for thread in latest_first],
    )


def _branch(activities: list[Activity]) -> str:
    """Returns the latest branch that is not a trunk, or else the latest."""
    branches = [activity.branch for activity in reversed(activities) if activity.branch]
    return min(branches, key=lambda branch: branch in TRUNKS, default="")


def _key_files(activities: list[Activity]) -> list[str]:
    scores: Counter[str] = Counter()
    for activity in reversed(activities):  # A tie goes to the first that was counted.
        scores.update(dict.fromkeys(sorted(activity.changed), DELIBERATE))
        scores.update(sorted(activity.read))
    return [masked(file) for file, _ in scores.most_common(KEY_FILES)]


def _key_links(activities: list[Activity]) -> list[str]:
    scores: Counter[str] = Counter()
    for activity in reversed(activities):
        for url in activity.urls:
            scores[url] += 1 if activity.kind == VISIT else DELIBERATE
    return [masked(url) for url, _ in scores.most_common(KEY_LINKS)]
