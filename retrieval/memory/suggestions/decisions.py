"""Finds choices that were stated together with their reasons."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from conversations.masking import masked
from conversations.models import Event
from retrieval.memory.suggestions import grouping, sentences
from retrieval.memory.suggestions.findings import Finding
from retrieval.memory.suggestions.grouping import Statement
from retrieval.memory.suggestions.preferences import LEAD_IN

MIN_STEMS = 6  # With fewer, it cannot name both the choice and the reason.
USER_WEIGHT = 2.5
PLAN_WEIGHT = 1.75
AGENT_WEIGHT = 1.5

USER_CHOICE = re.compile(
    r"\b(?:(?:let'?s|we should|we'll|we will|i'd|i want to|we can) (?:just |still )?"
    r"(?:stick|stay|go with|switch|use|keep|drop|standardi[sz]e|default)|"
    r"(?:we|i)(?:'ve| have)? (?:decided|chose|settled on|agreed)|i'd rather|i'm fine (?:with|\w+ing))\b",
    re.IGNORECASE,
)
USER_REASON = re.compile(
    r"\b(?:because|since|so that|otherwise|to avoid|as it)\b|, (?:so|this is|it's) ", re.IGNORECASE
)
AGENT_CHOICE = re.compile(
    r"\b(?:(?:i|we)(?:'ve| have)? (?:chose|decided|opted|went with|settled on)|"
    r"deliberately|intentionally|on purpose|by design)\b|^(?:design )?decision:",
    re.IGNORECASE,
)
AGENT_REASON = re.compile(r"\b(?:because|since|so that|to avoid|otherwise) \S", re.IGNORECASE)
DECISIONS_SECTION = re.compile(
    r"^#{1,4} [^\n]{0,40}\b(?:decisions?|rationale|trade-?offs)(?: made)?:? *\n((?:[^#\n][^\n]*\n?|\n)*)",
    re.IGNORECASE | re.MULTILINE,
)
PLAN_REASON = re.compile(
    r"\b(?:because|since|so|avoid\w*|prevent\w*|keeps|ensures|allows|otherwise|compatibility)\b", re.IGNORECASE
)
# It leans on what came before, weighs something up, or tells only of the step in hand.
UNSETTLED = re.compile(
    r"^(?:it|this|that|these|those|they|if|either|both)\b|[?:]$|\[image|"
    r"\b(?:for now|might|probably|perhaps|presumably|likely|seems?|looks|whether|i'll|let me|i'm \w+ing (?:the|a)|"
    r"yet|temporar\w+|at the moment|(?:move|keep|use|drop|do|rename) (?:it|that|them)|"
    r"(?:un)?committed|untracked|unstaged|this (?:pr|commit|branch|pass|round)|your)\b|#\d",
    re.IGNORECASE,
)


def find(messages: Iterable[Event]) -> Iterator[Finding]:
    statements = (statement for message in messages for statement in _statements(message))
    for group in grouping.alike(statements):
        best = max(reversed(group), key=lambda statement: statement.weight)
        sightings = [statement.sighting for statement in group]
        yield Finding("decision", best.text, "", sightings, grouping.evidence(best, group), best.weight)


def _statements(message: Event) -> Iterator[Statement]:
    statements = chain(_users(message), _planned(message)) if message.kind == "user" else _agents(message)
    for statement in statements:
        if not UNSETTLED.search(statement.text) and len(statement.stems) >= MIN_STEMS:
            yield statement


def _users(prompt: Event) -> Iterator[Statement]:
    for sentence in sentences.typed(prompt.text):
        if USER_CHOICE.search(sentence) and USER_REASON.search(sentence):
            text = LEAD_IN.sub("", sentence)
            yield Statement(prompt, text[:1].upper() + text[1:], sentence, USER_WEIGHT)


def _planned(prompt: Event) -> Iterator[Statement]:
    """A plan that the user handed over is approved, so what it lists under a heading of decisions was decided."""
    if not DECISIONS_SECTION.search(prompt.text, 0, sentences.MAX_MESSAGE):
        return
    for section in DECISIONS_SECTION.findall(masked(prompt.text, 0, sentences.MAX_MESSAGE)):
        for item in sentences.items(section):
            if PLAN_REASON.search(item):
                yield Statement(prompt, item, item, PLAN_WEIGHT)


def _agents(reply: Event) -> Iterator[Statement]:
    # Few replies pass, and only those pay for masking.
    if not AGENT_REASON.search(reply.text, 0, sentences.MAX_MESSAGE):
        return
    for sentence in sentences.written(reply.text):
        choice = AGENT_CHOICE.search(sentence)
        is_whole = sentence.endswith(".") and not sentence[0].islower()
        if choice and is_whole and AGENT_REASON.search(sentence, choice.end()):
            yield Statement(reply, sentence, sentence, AGENT_WEIGHT)
