"""Chooses the passages that answer a prompt."""

from collections import defaultdict

import numpy as np

from conversations.models import Event
from retrieval.hooks import confidence, subjects
from retrieval.hooks.quotations import Choice, Quotation
from retrieval.hooks.session import Session
from retrieval.reading.text import speaker
from retrieval.search import thread_table
from retrieval.search.excerpts import choosing
from retrieval.search.excerpts.excerpt import Excerpt, joined
from retrieval.search.matching import Matcher, Matches
from retrieval.search.query import asks_for_own_words
from retrieval.search.request import SearchRequest
from retrieval.search.scope import Scope

MIN_CONFIDENCE = 0.9
CLOSE_SHARE = 0.85  # of the first thread's score. So close a thread is about as likely to have the answer.
MAX_QUOTATIONS = 3
ROOM = 1150  # characters, for the quotations with their citations
CITATION_CHARACTERS = 60
PROMPT_HANDICAP = 2  # points. An earlier prompt tells a searcher where they are, but here only the answer has room.
RESTATES = 0.8  # A question that has this share of the subject is the same question, and no answer.


def choose(prompt: str, session: Session) -> Choice:
    """The caller holds the index open."""
    subject = subjects.of(prompt)
    if subject is None:
        return Choice(reason="The prompt names nothing in particular to look up.")
    request = SearchRequest(query=subject.text, project=session.directories[0])
    matcher = Matcher(Scope(request), thread_table.current())
    # This session is left out before ranking: it has the prompt itself, and would always lead.
    quotable = list(session.other_threads().values_list("pk", flat=True))
    matcher.in_scope.threads &= np.isin(np.arange(matcher.thread_table.size), quotable)
    matches = matcher.by_terms(subject.query)
    if not matches.threads.any():
        return Choice(reason="No other session of this project has the prompt's words.")
    judged = confidence.judge(subject, matcher, matches)
    if judged.total < MIN_CONFIDENCE:
        return Choice(reason=f"The confidence is only {judged}, and {MIN_CONFIDENCE} is needed.")

    chosen = _fitting(_excerpts(matches, request))
    quotations = [_quotation(event, excerpts, f"The confidence is {judged}.") for event, excerpts in chosen.items()]
    return Choice(quotations, reason="" if quotations else "The thread that matches has nothing to quote.")


def _excerpts(matches: Matches, request: SearchRequest) -> list[Excerpt]:
    """Returns the best excerpt of each leading thread, and then the others, best first."""
    ranked = np.argsort(-matches.threads, kind="stable")[:MAX_QUOTATIONS].tolist()
    leading = [key for key in ranked if matches.threads[key] >= CLOSE_SHARE * matches.threads.max()]
    found = [excerpt for choice in choosing.choose(leading, matches, request) for excerpt in choice.excerpts]
    answers = [excerpt for excerpt in found if not _asks_the_same(excerpt)]
    handicap = 0 if asks_for_own_words(request.query) else PROMPT_HANDICAP
    answers.sort(key=lambda excerpt: excerpt.score - (handicap if excerpt.event.opens_turn else 0), reverse=True)
    best_of_thread: dict[int, Excerpt] = {}
    for excerpt in answers:
        best_of_thread.setdefault(excerpt.event.thread_id, excerpt)
    return list(dict.fromkeys([*best_of_thread.values(), *answers]))


def _asks_the_same(excerpt: Excerpt) -> bool:
    is_question = excerpt.event.opens_turn and subjects.is_question(excerpt.text)
    return is_question and excerpt.coverage >= RESTATES


def _fitting(excerpts: list[Excerpt]) -> dict[Event, list[Excerpt]]:
    """Takes those that there is room for, and groups them by event."""
    chosen: dict[Event, list[Excerpt]] = defaultdict(list)
    room = ROOM
    for excerpt in excerpts:
        is_cited = excerpt.event in chosen
        quoted = "".join(f"> {line}\n" for line in joined([excerpt]).splitlines())
        needed = len(quoted) if is_cited else len(quoted) + CITATION_CHARACTERS
        if needed <= room and (is_cited or len(chosen) < MAX_QUOTATIONS):
            chosen[excerpt.event].append(excerpt)
            room -= needed
    return chosen


def _quotation(event: Event, excerpts: list[Excerpt], reason: str) -> Quotation:
    return Quotation(
        text=joined(excerpts),
        reason=reason,
        thread_id=event.thread.uid,
        event=event.number,
        at=event.at or event.thread.updated_at,
        label=speaker(event),
    )
