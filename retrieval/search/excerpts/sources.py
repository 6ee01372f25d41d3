"""Reads the events that excerpts are cut from: those that matched best, and the ends of their turns."""

from collections import defaultdict
from dataclasses import dataclass

from django.db import connection

from conversations.models import Event, addresses
from conversations.models.fields import among
from retrieval.search.ranking import Scored

# For each event, the prompt that opened its turn, the turn's last reply, and whether it runs a command.
TURNS = f"""
    SELECT value, (
        SELECT max(id) FROM conversations_event
        WHERE opens_turn AND thread_id = value >> {addresses.POSITION_BITS} AND id <= value
    ), (
        SELECT id FROM conversations_event WHERE kind = 'assistant' AND id >= value AND id < coalesce((
            SELECT min(id) FROM conversations_event
            WHERE opens_turn AND thread_id = value >> {addresses.POSITION_BITS} AND id > value
        ), value | {addresses.MAX_POSITION}) ORDER BY id DESC LIMIT 1
    ), (
        SELECT is_shell FROM conversations_call WHERE event_id = value
    ) FROM json_each(%s)"""


@dataclass(frozen=True)
class MatchedPassage:
    piece: int
    score: float
    meaning: float
    coverage: float


@dataclass
class Source:
    event: Event
    prompt: Event | None  # of its turn
    is_conclusion: bool  # whether it is its turn's last reply
    is_command: bool
    passages: list[MatchedPassage]  # none if only its turn matched
    best_of_turn: MatchedPassage


def read(scored: Scored, *, with_conclusions: bool) -> list[Source]:
    """Returns a source for each event among the passages."""
    matched: dict[int, list[MatchedPassage]] = {}
    columns = (scored.passages, scored.scores, scored.meaning, scored.coverage)
    for address, score, meaning, coverage in zip(*(column.tolist() for column in columns), strict=True):
        passage = MatchedPassage(addresses.piece_of(address), score, meaning, coverage)
        matched.setdefault(addresses.event_of(address), []).append(passage)
    with connection.cursor() as cursor:
        cursor.execute(TURNS, [str(list(matched))])
        turns = cursor.fetchall()

    prompt_of = {}
    conclusions = set()
    commands = set()
    passages_of_turn = defaultdict(list)
    for key, prompt, conclusion, is_command in turns:
        # What comes before a thread's first prompt is a turn too. It goes by the title's key, which is no event's.
        turn = prompt or addresses.event(addresses.thread_of(key), addresses.TITLE_POSITION)
        prompt_of[key] = turn
        passages_of_turn[turn] += matched[key]
        conclusions.add(conclusion)
        if is_command:
            commands.add(key)
        if conclusion and with_conclusions:
            prompt_of[conclusion] = turn
    events = {event.pk: event for event in Event.objects.filter(pk__in=among([*prompt_of, *passages_of_turn]))}
    return [
        Source(
            event=events[key],
            prompt=events.get(prompt),
            is_conclusion=key in conclusions,
            is_command=key in commands,
            passages=matched.get(key, []),
            best_of_turn=max(passages_of_turn[prompt], key=lambda passage: passage.score),
        )
        for key, prompt in prompt_of.items()
        if key in events
    ]
