"""What a new session should know of its project: the latest work, the standing rules and what is still to do."""

from datetime import UTC, date, datetime, timedelta
from itertools import chain, islice, zip_longest

from conversations.masking import masked_line
from conversations.models import Thread
from conversations.projects import catalog, paths
from retrieval import threads
from retrieval.handoff import requests
from retrieval.handoff.standing import where_it_stands
from retrieval.hooks.quotations import Choice, Quotation
from retrieval.hooks.session import Session
from retrieval.memory import lookup
from retrieval.memory.request import RecallRequest
from retrieval.work import commitments

MEMORY_KINDS = ("rule", "decision")
MAX_OF_A_KIND = 8
LINE_WIDTH = 220
STATE_CHARACTERS = 750
MAX_THREADS = 3
MAX_LOOKED_AT = 30  # threads
COMMITMENT_LIFE = timedelta(days=30)  # from when it is due or, if it has no date, from when it was made


def choose(session: Session) -> Choice:
    """Memories and commitments take turns, so that many of one do not crowd out the other."""
    recent = _recent_threads(session)
    in_turns = chain.from_iterable(zip_longest(_memories(session), _commitments(session)))
    quotations = [*map(_latest_work, recent[:1]), *filter(None, in_turns), *map(_earlier_work, recent[1:])]
    return Choice(quotations, "There is nothing new to say of the project.")


def _recent_threads(session: Session) -> list[Thread]:
    """A session that was opened and closed again is no work."""
    latest = session.other_threads().filter(is_agent=False).order_by("-updated_at")[:MAX_LOOKED_AT]
    worked_in = (thread for thread in latest if thread.events.filter(kind="assistant").exists())
    return list(islice(worked_in, MAX_THREADS))


def _latest_work(thread: Thread) -> Quotation:
    title = threads.title(thread) if threads.has_name(thread) else ""
    branch = f"Branch: {masked_line(thread.branch, 60)}" if thread.branch not in ("", "HEAD") else ""
    return Quotation(
        text=f"{title}\n{branch}\n{where_it_stands(thread, STATE_CHARACTERS)}",
        reason="It is the project's latest thread.",
        thread_id=thread.uid,
        at=thread.updated_at,
        label="The latest other session",
    )


def _earlier_work(thread: Thread) -> Quotation:
    goal = None if threads.has_name(thread) else requests.goal_among(requests.requests_of(thread))
    return Quotation(
        text=goal.as_line(threads.TITLE_WIDTH) if goal else threads.title(thread),
        reason="It is among the project's latest threads.",
        thread_id=thread.uid,
        at=thread.updated_at,
        label="Before that",
    )


def _memories(session: Session) -> list[Quotation]:
    memories = lookup.matching(RecallRequest(project=session.directories[0], kind=MEMORY_KINDS))
    standing = [memory for memory in memories if not memory.branch and _holds_here(memory.project, session)]
    standing.sort(key=lambda memory: MEMORY_KINDS.index(memory.kind))
    return [
        Quotation(
            text=masked_line(f"{memory.title}: {memory.body}" if memory.body else memory.title, LINE_WIDTH),
            reason="It is in the project's memory.",
            at=lookup.changed_at(memory),
            label=f"Standing {memory.kind} {masked_line(memory.id, 20)}",
        )
        for memory in standing[:MAX_OF_A_KIND]
    ]


def _holds_here(directory: str, session: Session) -> bool:
    """Another project may lie below this one, as nearly all do below the home directory."""
    main = session.directories[0]
    return paths.is_below(main, directory) or catalog.directories_of(directory) == session.directories


def _commitments(session: Session) -> list[Quotation]:
    quotable = set(session.other_threads().values_list("uid", flat=True))
    live = [
        commitment
        for commitment in commitments.current(session.directories[0], since=datetime.now(UTC) - COMMITMENT_LIFE)
        if _is_live(commitment)
        and commitment.project in session.directories
        and (not commitment.thread or commitment.thread in quotable)
    ]
    return [
        Quotation(
            text=masked_line(commitment.text, LINE_WIDTH),
            reason="It is an open commitment.",
            thread_id=commitment.thread,
            event=commitment.event,
            at=commitment.at,
            label=f"Still to do {commitment.id}" + (f", by {commitment.due}" if commitment.due else ""),
        )
        for commitment in live[:MAX_OF_A_KIND]
    ]


def _is_live(commitment: commitments.Commitment) -> bool:
    is_long_overdue = commitment.due and date.today() - commitment.due > COMMITMENT_LIFE
    return commitment.state == commitments.OPEN and not is_long_overdue
