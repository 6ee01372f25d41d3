"""Reads the events that excerpts are cut from: those that matched best, and what followed them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from django.db import connection

from conversations.models import Event, addresses
from retrieval.search import loading
from retrieval.search.ranking import Scored

FOLLOWED_TURNS = 4  # So many of the best turns bring their follow-ups.
# The columns of `Place`, for some events.
PLACES = f"""
    WITH placed AS MATERIALIZED (
        SELECT value AS key, (
            SELECT max(id) FROM conversations_event
            WHERE opens_turn AND thread_id = value >> {addresses.POSITION_BITS} AND id <= value
        ) AS prompt, (
            SELECT min(id) FROM conversations_event
            WHERE opens_turn AND thread_id = value >> {addresses.POSITION_BITS} AND id > value
        ) AS next_prompt FROM json_each(?)
    ) SELECT key, coalesce(prompt, key & ~{addresses.MAX_POSITION}), next_prompt, (
        SELECT id FROM conversations_event
        WHERE id >= placed.key AND id < coalesce(next_prompt, placed.key | {addresses.MAX_POSITION})
        AND kind = 'assistant' ORDER BY id DESC LIMIT 1
    ), (SELECT is_shell FROM conversations_call WHERE event_id = placed.key) FROM placed"""


class Place(NamedTuple):
    """Where an event stands in its thread."""

    key: int
    turn: int  # the key of its prompt. Before a thread's first prompt it is the title's, which is no event's.
    next_prompt: int | None
    conclusion: int | None  # its turn's last reply, unless that came before it
    is_command: bool | None


@dataclass(frozen=True)
class MatchedPassage:
    piece: int
    score: float
    meaning: float
    coverage: float


@dataclass
class Source:
    event: Event
    prompt: Event | None  # of the turn that matched
    best_of_turn: MatchedPassage
    passages: list[MatchedPassage]  # none for a follow-up
    is_conclusion: bool = False
    is_command: bool = False


def read(scored: Scored, *, with_follow_ups: bool) -> list[Source]:
    """Returns a source for each event among the passages, which come best first.

    A turn's follow-ups are its last reply, and the prompt in which the user responded to that.
    """
    matched = _by_event(scored)
    places = [Place(*row) for row in connection.connection.execute(PLACES, [str(list(matched))])]
    turns = defaultdict(list)
    for place in places:
        turns[place.turn].append(place)

    turn_of = {place.key: place.turn for place in places}
    if with_follow_ups:
        for turn in list(turns)[:FOLLOWED_TURNS]:
            earliest = min(turns[turn])
            for key in filter(None, (earliest.conclusion, earliest.next_prompt)):
                turn_of.setdefault(key, turn)

    events = loading.events([*turn_of, *turns])
    conclusions = {place.conclusion for place in places}
    commands = {place.key for place in places if place.is_command}
    return [
        Source(
            event=events[key],
            prompt=events.get(turn),
            best_of_turn=best_of([passage for place in turns[turn] for passage in matched[place.key]]),
            passages=matched.get(key, []),
            is_conclusion=key in conclusions,
            is_command=key in commands,
        )
        for key, turn in turn_of.items()
        if key in events and (key in matched or _is_response(events[key]))
    ]


def _is_response(event: Event) -> bool:
    """A command to the harness, such as `/exit`, says nothing about the turn before it."""
    return event.label != "command"


def best_of(passages: list[MatchedPassage]) -> MatchedPassage:
    return max(passages, key=lambda passage: passage.score)


def _by_event(scored: Scored) -> dict[int, list[MatchedPassage]]:
    matched: dict[int, list[MatchedPassage]] = {}
    columns = (scored.passages, scored.scores, scored.meaning, scored.coverage)
    for address, score, meaning, coverage in zip(*(column.tolist() for column in columns), strict=True):
        passage = MatchedPassage(addresses.piece_of(address), score, meaning, coverage)
        matched.setdefault(addresses.event_of(address), []).append(passage)
    return matched
