"""What a new session should know of its project: the latest work, the standing rules and what is still to do."""

from datetime import UTC, date, datetime, timedelta
from itertools import chain, zip_longest

from conversations.masking import masked_line
from conversations.models import OPENS_TURN, Event, Thread
from retrieval import threads
from retrieval.hooks.quotations import Choice, Quotation
from retrieval.hooks.session import Session
from retrieval.memory import lookup
from retrieval.memory.request import RecallRequest
from retrieval.work import commitments

MEMORY_KINDS = ("rule", "decision")
MAX_OF_A_KIND = 8
LINE_WIDTH = 220
STATE_WIDTH = 450
COMMITMENT_LIFE = timedelta(days=30)  # One that has no date is stale after it.


def choose(session: Session) -> Choice:
    """Memories and commitments take turns, so that many of one do not crowd out the other."""
    in_turns = chain.from_iterable(zip_longest(_memories(session), _commitments(session)))
    return Choice([*_latest_work(session), *filter(None, in_turns)], "There is nothing new to say of the project.")


def _latest_work(session: Session) -> list[Quotation]:
    thread = session.other_threads().filter(is_agent=False, event_count__gt=0).order_by("-updated_at").first()
    if thread is None:
        return []
    newest_first = thread.events.filter(standing="").order_by("-pk")
    request = newest_first.filter(OPENS_TURN).exclude(label="command").first()
    reply = newest_first.filter(kind="assistant").first()
    quotations = [
        Quotation(threads.title(thread), "It is the latest thread.", thread.uid, None, thread.updated_at, "Latest work")
    ]
    if request:
        quotations.append(_quoted(thread, request, "Its last request", LINE_WIDTH))
    if reply:
        quotations.append(_quoted(thread, reply, "Its last reply", STATE_WIDTH))
    return quotations


def _quoted(thread: Thread, event: Event, label: str, width: int) -> Quotation:
    return Quotation(
        masked_line(event.text, width), "It ends the latest thread.", thread.uid, event.number, event.at, label
    )


def _memories(session: Session) -> list[Quotation]:
    memories = lookup.matching(RecallRequest(project=session.directories[0], kind=MEMORY_KINDS))
    # Not those of a project that merely lies below this one, as every project does below the home directory.
    inner = set(Thread.objects.values_list("project", flat=True).distinct()) - set(session.directories)
    standing = [memory for memory in memories if not memory.branch and memory.project not in inner]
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


def _commitments(session: Session) -> list[Quotation]:
    quotable = set(session.other_threads().values_list("uid", flat=True))
    live = [
        commitment
        for commitment in commitments.current(session.directories[0])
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
    if commitment.state != commitments.OPEN:
        return False
    if commitment.due:
        return date.today() - commitment.due < COMMITMENT_LIFE
    return datetime.now(UTC) - commitment.at < COMMITMENT_LIFE
