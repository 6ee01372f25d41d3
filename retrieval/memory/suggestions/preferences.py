"""Finds how the user wants work done: what they laid down as a rule, and what they had to say again."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from conversations.models import Event
from retrieval.memory.suggestions import grouping, sentences
from retrieval.memory.suggestions.findings import Finding, sessions_of
from retrieval.memory.suggestions.grouping import Statement

MIN_STEMS = 2
MAX_HABIT_WORDS = 12  # A longer clause that comes twice was pasted twice.
RULE_WEIGHT = 3.0
CORRECTION_WEIGHT = 2.25
HABIT_WEIGHT = 2.0
MIN_HABIT_SESSIONS = 3  # Two tasks may ask for the same by chance. Two corrections are enough.

CLAUSE_END = re.compile(
    r"[,;] +(?:and |but )?|"
    r" +(?:and|but) (?:then )?(?=(?:do|don'?t|make|keep|use|run|give|commit|update|add|write)\b)"
)
LEAD_IN = re.compile(
    r"^(?:(?:ok(?:ay)?|yes|yeah|no(?=,)|hmm+|so|and|but|also|then|now|just|please|actually|maybe|let'?s|for that|"
    r"(?:can|could|would) (?:you|we)|i (?:think|guess))\b[\s,:.!-]*)+",
    re.IGNORECASE,
)
# Words that reach beyond the task in hand.
RULE = re.compile(
    r"^(?:always|never|avoid|prefer|remember(?: that| to|:)|stop \w+ing|(?:don'?t|do not) ever)\b|"
    r"\b(?:from now on|going forward|^in (?:the )?future|next time|as a rule|"
    r"(?:should|must|please|you need to|make sure (?:to|you|we)) (?:always|never)|"
    r"^we (?:always|never) (?!\w+ed\b|had|did|got|saw|get)|"
    r"we (?:should(?: not|n'?t)|must not|don'?t (?:use|want|allow))|"
    r"i (?:always |generally |usually )?prefer|i (?:never|always) want|i (?:told|asked) you (?:not )?to|"
    r"(?:in|for) this (?:repo|repository|project|codebase),? (?:we|use)|our convention)\b",
    re.IGNORECASE,
)
# It says how the product must behave, which the code remembers once it has been built.
REQUIREMENT = re.compile(r"\bwe should(?: not|n'?t) (?:display|show|render|see|list|offer|return)\b", re.IGNORECASE)
# A correction is usually about the task in hand. It outlasts that if it is about a tool or a practice.
CORRECTION = re.compile(r"^(?:don'?t|do not|no more|(?:we )?use .+ (?:not|instead of|rather than))\b", re.IGNORECASE)
PRACTICE = re.compile(
    r"\b(?:co-?author\w*|commit messages?|emojis?|em.?dash\w*|comments|docstrings|mocks|fallbacks|amend|force.?push|"
    r"--no-verify|(?:to|on) (?:main|master)|without asking|unless i|backwards?.compat\w*|hard-?code\w*|"
    r"p?npm|npx|yarn|bun|pip|uv|poetry|conda|sudo|tabs|semicolons)\b",
    re.IGNORECASE,
)
# Words that say how, and not only what.
MANNER = re.compile(
    r"^(?:don'?t|do not|no need|make sure|keep|use|only)\b|"
    r"\b(?:short(?:er)?|brief|concise|simple|small|minimal|meanin\w+|separate|individual|atomic|logical|conventional|"
    r"draft|without|instead of|rather than|before|after (?:each|every)|whenever|every time|"
    r"when (?:you'?re |you are )?(?:done|finished)|as you go|first$|changelog)\b",
    re.IGNORECASE,
)
# It points at something that a later reader cannot see, or holds only for the moment.
PASSING = re.compile(
    r"\b(?:for now|right now|yet|this time|today|here|above|these|those|(?:this|that) (?:one|pr|branch|file|case)|"
    r"(?:do|want|use|need|change|prefer|commit|push) (?:it|that|this)\W*$|option \w\b|never ?mind|keep going)|\[image|https?://",
    re.IGNORECASE,
)
# It asks for a thing, and is done with once that is delivered.
ERRAND = re.compile(r"^(?:(?:give|show|tell|get) me|(?:make|create|open|add|write) an?)\b", re.IGNORECASE)
OCCASION = re.compile(r"\b(?:commit|push|merge|release|deploy)\b", re.IGNORECASE)
QUESTION = re.compile(r"^(?:why|what|how|when|where|which|is|are|does|did|do (?:we|you|i)|should|if)\b", re.IGNORECASE)


def find(prompts: Iterable[Event]) -> Iterator[Finding]:
    statements = (statement for prompt in prompts for statement in _statements(prompt))
    for group in grouping.alike(statements):
        sightings = [statement.sighting for statement in group]
        best = _most_typical(group)
        if sessions_of(sightings) >= _sessions_needed(best):
            title = best.text[0].upper() + best.text[1:] + _occasion(group)
            yield Finding("preference", title, "", sightings, grouping.evidence(best, group), best.weight)


def _sessions_needed(statement: Statement) -> int:
    if statement.weight > HABIT_WEIGHT:
        return 1
    return 2 if CORRECTION.match(statement.text) else MIN_HABIT_SESSIONS


def _occasion(group: list[Statement]) -> str:
    """Says when a habit applies, if it mostly followed one request, as in "commit and update the docs"."""
    lead_ins = (statement.quote.partition(statement.text)[0] for statement in group)
    occasions = Counter(found[0].lower() for lead_in in lead_ins if (found := OCCASION.search(lead_in)))
    for occasion, count in occasions.most_common(1):
        if count > len(group) / 2:
            return f" when you {occasion}"
    return ""


def _statements(prompt: Event) -> Iterator[Statement]:
    for sentence in sentences.typed(prompt.text):
        whole = _bare(sentence)
        if QUESTION.match(whole):
            continue
        if not sentence.endswith("?") and _stands_alone(whole) and (weight := _weight_of_one_saying(whole)):
            yield Statement(prompt, whole, sentence, weight)
            continue
        for clause in map(_bare, CLAUSE_END.split(sentence)):
            is_instruction = len(clause.split()) <= MAX_HABIT_WORDS and not QUESTION.match(clause)
            if is_instruction and MANNER.search(clause) and not ERRAND.match(clause) and _stands_alone(clause):
                yield Statement(prompt, clause, sentence, HABIT_WEIGHT)


def _weight_of_one_saying(text: str) -> float:
    """Is 0 unless saying it once is enough."""
    if RULE.search(text) and not REQUIREMENT.search(text):
        return RULE_WEIGHT
    return CORRECTION_WEIGHT if CORRECTION.match(text) and PRACTICE.search(text) else 0


def _bare(text: str) -> str:
    return LEAD_IN.sub("", text).rstrip(" .?!:")


def _stands_alone(text: str) -> bool:
    return len(sentences.stems(text)) >= MIN_STEMS and not PASSING.search(text)


def _most_typical(group: list[Statement]) -> Statement:
    """Prefers a rule, and then the commonest wording, which is the least likely to be misspelt."""
    wordings = Counter(statement.text.casefold() for statement in group)
    return max(reversed(group), key=lambda statement: (statement.weight, wordings[statement.text.casefold()]))
