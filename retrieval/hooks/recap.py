"""Gives a session back what its user asked and settled, in their own words, which a compaction's summary blurs."""

from dataclasses import replace

from conversations.models import Event, Thread
from retrieval.handoff import requests
from retrieval.hooks.quotations import BRIEF_CHARACTERS, Choice, Quotation, fitted
from retrieval.hooks.session import Session

MAX_RULES = 8
MAX_EARLIER_TASKS = 8
GOAL_WIDTH = 400
WIDTH = 200


def choose(session: Session) -> Choice:
    """The most needed are kept, and then given in the order in which they were said."""
    thread = Thread.objects.filter(session_id=session.id, is_agent=False).order_by("-updated_at").first()
    asked = requests.requests_of(thread) if thread else []
    goal = requests.goal_among(asked)
    if thread is None or goal is None:
        return Choice(reason="None of this session's prompts has been archived yet.")
    first, *between = [request for request in asked if request.names_a_task] or [goal]
    candidates = [
        _quoted(goal.event, goal.as_line(GOAL_WIDTH), "The request in hand"),
        _quoted(asked[-1].event, asked[-1].as_line(WIDTH), "The user last said") if asked[-1] is not goal else None,
        *(_quoted(rule.event, rule.text, "The user settled") for rule in requests.rules_in(asked)[:MAX_RULES]),
        *(
            _quoted(request.event, request.as_line(WIDTH), "The user asked earlier")
            for request in [first, *reversed(between)][:MAX_EARLIER_TASKS]
            if request is not goal
        ),
    ]
    heading = Quotation(
        "", "It was compacted.", thread.uid, at=thread.started_at, label="This session, before compaction"
    )
    _, *kept = fitted([heading, *_without_parts(list(filter(None, candidates)))], BRIEF_CHARACTERS)
    return Choice([heading, *sorted(kept, key=lambda quotation: quotation.event or 0)])


def _quoted(event: Event, text: str, label: str) -> Quotation:
    return Quotation(text, "The user said it in this session.", event=event.number, label=label)


def _without_parts(quotations: list[Quotation]) -> list[Quotation]:
    """A rule is often a sentence of a request that is quoted already. Those of one prompt become one quotation."""
    by_event: dict[int | None, Quotation] = {}
    for quotation in quotations:
        earlier = by_event.setdefault(quotation.event, quotation)
        if earlier.text in quotation.text:
            by_event[quotation.event] = replace(earlier, text=quotation.text)
        elif quotation.text not in earlier.text:
            by_event[quotation.event] = replace(earlier, text=f"{earlier.text}\n{quotation.text}")
    return list(by_event.values())
