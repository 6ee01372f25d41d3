"""Tells the lines of a command's output that identify an error from those that only stand near one."""

import re

import numpy as np
from django.db.models import QuerySet

from conversations.index import fulltext
from conversations.models import Call, Event, Outcome, addresses
from conversations.models.fields import among
from retrieval.search import postings
from retrieval.search.commands import signatures
from retrieval.search.commands.signatures import Line

SAME_LINE = 0.9  # One other word, such as a module's name, makes it another error.
MAX_WORDS = 12  # of a line, for looking it up
MAX_CANDIDATES = 1000
MAX_COMPARED = 20
# Paths are left out when errors are compared, but in these the path is all that there is to compare.
ABOUT_A_PATH = re.compile("no such file or directory|permission denied", re.IGNORECASE)
# These say that something failed, and not why: a runner's verdict, a test's name, or a person's refusal.
VERDICT = re.compile(
    r"\b(?:task|script|setup|build|command|job|hook) failed(?: \(code \d+\))?\W*$"
    r"|\bscript \S+ exited with code\b|^make(?:\[\d+\])?: \*\*\* \[|^\W*FAIL\b|^\(fail\)|\btool use was rejected\b"
)
# So does a line that has no other words than these.
_GENERIC = """
a aborted access all an and assert assertion assertionerror at between build call check checks code command commit
compilation completed connection denied directory due elifecycle emitted err error errored errors exception exit exited
expect expected fail failed failing failure failures false fatal fault file finished for found in is issue issues job
killed lint make many no non not npm occurred of ok or out pass passed permission previous problem problems process
received refused returned run running script segmentation sibling some status such suite suites task test tests the
timed timeout to tobe toequal too tool total true unhandled unknown usage warning warnings was were while with zero
"""
GENERIC_WORDS = frozenset(_GENERIC.split())


def of(output: str) -> list[Line]:
    lines = signatures.lines_of(output)
    return [line for line in lines if not (GENERIC_WORDS.issuperset(line.words) or VERDICT.search(line.text))]


def is_among(line: Line, lines: list[Line]) -> bool:
    if ABOUT_A_PATH.search(line.text):
        return any(other.text == line.text for other in lines)
    return signatures.likeness(line, lines) >= SAME_LINE


def is_harmless(line: Line, within: QuerySet[Event]) -> bool:
    """Whether the commands that printed a line mostly worked, as they do if it is source code or a test's chatter."""
    words = " ".join(f'"{word}"' for word in line.words[:MAX_WORDS])
    holders = np.unique(addresses.event_of(postings.matching(words, [fulltext.TOOL_IO])))
    outputs = within.filter(pk__in=among(holders[-MAX_CANDIDATES:].tolist()))
    calls = Call.objects.commands().filter(result__in=outputs.values("pk")).order_by("-pk")
    outcomes = [
        outcome
        for outcome, output in calls.values_list("outcome", "result__text")[:MAX_COMPARED]
        if is_among(line, signatures.lines_of(output))
    ]
    return outcomes.count(Outcome.WORKED) > outcomes.count(Outcome.FAILED)
