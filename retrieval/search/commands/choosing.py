"""Chooses the runs to show above a search's threads."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from conversations.models import Call, Event, addresses
from retrieval.search import loading, ranking
from retrieval.search.commands import filters, fitting, runs, steps
from retrieval.search.commands.runs import CommandRun
from retrieval.search.matching import Matches
from retrieval.search.scope import Scope

ASKS_FOR_COMMAND = re.compile(
    r"\b(?:commands?|cmd|run|ran|invoked?|invocation|launch(?:ed)?|execute[d]?|install(?:ed)?|terminal|one-liner|"
    r"how (?:did|do|can|to)(?! \w+ (?:want|decide)))\b|"
    r"^(?:git|gh|go|npm|npx|yarn|pnpm|bun|pip|uv|cargo|docker|kubectl|curl|pytest) ",
    re.IGNORECASE,
)
# These carry a message about the work, which matches any question about that work.
RECORDS_WORK = re.compile(r"\bgit commit\b|\bgh (?:pr|issue) (?:create|edit|comment)\b")
ASKS_FOR_RECORD = re.compile(r"\b(?:commit|amend|pr\b|pull request|issue)", re.IGNORECASE)
# These match a question by the names of the files that they are given.
CHORES = {"cp", "mv", "rm", "mkdir", "touch", "chmod", "gofmt", "rustfmt", "prettier", "black"}
TELLS_OF_RUN = np.array([kind in ("tool", "tool_result", "assistant") for kind in addresses.KINDS])
MAX_CANDIDATES = 300  # passages
MAX_JUDGED = 30  # distinct commands
MAX_RUNS = 3
MIN_FIT = 0.7
FIT_POWER = 3  # Fit counts for more than rank does.
MIN_COVERAGE = 0.6  # of the query by a run and the events around it, as a share of the most that anything covers
CLOSE_SHARE = 0.6  # of the best run's score
OUTPUT_WEIGHT = 0.6  # what a match in a command's output is worth, beside one in the command
ANNOUNCEMENT_WEIGHT = 0.45  # and one in the reply just before it, which says what it is for
TYPICAL_CHARACTERS = 300  # A longer command holds many words by chance, in a script or a commit message.


def for_query(scope: Scope, matches: Matches) -> list[CommandRun]:
    """The runs that fit best, if the request asks how something was run."""
    request = scope.request
    is_filtered = request.commands or request.failed
    if request.page > 1 or request.output == "count" or not (is_filtered or ASKS_FOR_COMMAND.search(request.query)):
        return []
    event_scores = _event_scores(matches, MIN_COVERAGE * matches.scored.coverage.max(initial=0))
    identical = defaultdict(list)
    scores: dict[object, float] = defaultdict(float)
    recency = matches.thread_table.recency
    found = [call for call in loading.calls(list(event_scores)) if call.continues_id is None]
    commands = {call.command for call in found}
    shown = {command for command in commands if is_filtered or _is_worth_showing(command, request.query)}
    # Equal scores keep this order, which is the same however the threads were numbered.
    for call in sorted(found, key=lambda call: (recency[addresses.thread_of(call.pk)], call.pk)):
        if call.command in shown:
            identity = runs.identity(call)
            identical[identity].append(call)
            scores[identity] = max(scores[identity], _score(call, event_scores))
    leading = sorted(identical, key=scores.__getitem__, reverse=True)[:MAX_JUDGED]
    judged = [call for identity in leading for call in identical[identity]]
    events = loading.events(call.pk for call in judged)
    for call in judged:
        call.event = events[call.pk]
    candidates = {runs.best_of(identical[identity]): scores[identity] for identity in leading}
    if not is_filtered:
        candidates = _that_fit(candidates, matches)
    best = sorted(candidates, key=candidates.__getitem__, reverse=True)[:MAX_RUNS]
    close = [call for call in best if candidates[call] >= CLOSE_SHARE * candidates[best[0]]]
    return [runs.describe(call, matches.highlight) for call in close]


def _that_fit(scores: dict[Call, float], matches: Matches) -> dict[Call, float]:
    fits = zip(scores, fitting.fits(list(scores), matches), strict=True)
    return {call: scores[call] * fit**FIT_POWER for call, fit in fits if fit >= MIN_FIT}


def latest(scope: Scope) -> list[CommandRun]:
    """One page of the calls that the filters keep. A command is listed once for each outcome that it has had."""
    request = scope.request
    if not (request.commands or request.failed) or request.query.strip() or request.output == "count":
        return []
    events = Event.objects.filter(scope.event_filter, thread__in=scope.threads(), inherited=False)
    calls = filters.calls(request).filter(event__in=events)
    order = ("event__at", "pk") if request.sort == "oldest" else ("-event__at", "-pk")
    distinct: dict[object, Call] = {}
    for call in calls.order_by(*order).iterator(chunk_size=100):
        distinct.setdefault((runs.identity(call), call.outcome), call)
        if len(distinct) == request.page * request.limit:
            break
    start = (request.page - 1) * request.limit
    return [runs.describe(call) for call in list(distinct.values())[start:]]


def _is_worth_showing(command: str, query: str) -> bool:
    if RECORDS_WORK.search(command) and not ASKS_FOR_RECORD.search(query):
        return False
    return any(step[0] not in CHORES and step[:2] != ("git", "add") for step in steps.of(command))


def _event_scores(matches: Matches, min_coverage: float) -> dict[int, float]:
    """Scores calls and results by their best passage, and by how well their thread matches."""
    scored = matches.scored
    is_of_kind = TELLS_OF_RUN[addresses.kind_of(scored.passages)]
    scored = scored[is_of_kind & (scored.coverage >= min_coverage) & (matches.threads[scored.threads] > 0)]
    is_reply = addresses.kind_of(scored.passages) == addresses.KIND_CODES["assistant"]
    events = addresses.event_of(scored.passages)
    events = np.where(is_reply, events + 1, events)
    scores = scored.scores * matches.threads[scored.threads] * np.where(is_reply, ANNOUNCEMENT_WEIGHT, 1)
    rising = ranking.best(replace(scored, scores=scores), MAX_CANDIDATES, matches.thread_table)[::-1]
    return dict(zip(events[rising].tolist(), scores[rising].tolist(), strict=True))


def _score(call: Call, event_scores: dict[int, float]) -> float:
    by_command = event_scores.get(call.pk, 0)
    by_output = OUTPUT_WEIGHT * event_scores.get(call.result_id or 0, 0)
    wordiness = max(1, len(call.command) / TYPICAL_CHARACTERS)
    return float(max(by_command, by_output) / wordiness**0.5)
