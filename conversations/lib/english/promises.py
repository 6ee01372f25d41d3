"""Finds, in English, what a person said that they themselves would do. It would rather miss one than invent one.

A change to these rules changes the index: raise `index.SCHEMA_VERSION`.
"""

import re

from conversations.lib.english import deadlines
from conversations.lib.english.words import words_of

MAX_PROMPT = 3000  # characters. Anything longer was pasted.
MAX_SENTENCE = 240
# What an agent is not asked to do, so that a need to do it is the person's own.
ERRANDS = frozenset({"ask", "book", "call", "email", "follow", "pay", "ping", "renew", "reply", "submit", "tell"})


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


HINT = _any(r"ll |to |todo|I (?:owe|promised|should|must)")
NOT_THEIR_WORDS = re.compile(
    r'```.*?(?:```|\Z)|<(\w[\w-]*)[^<>]*>.*?</\1>|^(?:>|\t| {4})[^\n]*|["“][^"”\n]{20,}["”]', re.DOTALL | re.MULTILINE
)
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n|;\s| [-–—] ")
_ADVERBS = r"(?:(?:also|still|really|just|then|probably|definitely) )*"
MARKED = _any(r"^(?:[-*] )?(?:todo(?: for me)?\s*[:-]|(?-i:TODO) |note to self\W|remind me to )\s*(?P<task>\w.+)")
INTENT = _any(
    r"\bI(?:['’]ll| will|(?:['’]m| am) going to| plan to| promised(?: \w+)? to| must remember to|(?= owe | promised ))"
    rf" {_ADVERBS}(?P<task>\w.+)"
)
OWN_NEED = _any(rf"\bI(?:['’]ve got to| {_ADVERBS}(?:need to|have to|should|must)) {_ADVERBS}(?P<task>\w.+)")
ANY_NEED = _any(rf"(?:^|, |\bwe ){_ADVERBS}(?:need to|have to|must) (?P<task>\w.+)")
NEXT_STEP = _any(r"^next(?: step| up)?:\s*(?P<task>\w.+)")
TASKS = (MARKED, INTENT, OWN_NEED, ANY_NEED, NEXT_STEP)
DEADLINE = _any(r"^(?!\w+ed\b).*\b(?:by|before|due) (?:the |next |end |\d|to[dmn]|eod|\w+day|\w+ \d)")
PUT_OFF = _any(r"\b(?:later|eventually|at some point|some ?time|afterwards|myself|remember to|(?<=I )still)\b")
HEDGED = _any(r"\?|\b(?:if|unless|whether|maybe|might|think|hope\w*|always|forever|otherwise|not|never|or)\b|n['’]t\b")
# A sentence that goes on to give an order, or that reports words, is there for the agent's sake.
ORDERS = _any(
    r"(?:,|\bso|, then) (?:keep|fix|finish|run|make|do|go|continue|carry|get|use)\b|\b(?:says?|saying|wrote)[:,]"
)
TO_THE_AGENT = _any(r"\b(?:you|your|please|let['’]?s|help)\b")
# These speak of the conversation, or of a state of mind.
NO_TASK = _any(
    r"(?:be|say|admit|assume|guess|bet|wait|see|know|understand|need|want|have|let|leave|go with"
    r"|take (?:it|that|option)|paste|explain|describe|repeat|use|keep|stick|accept|allow|pass|trust"
    r"|ask again|try|give (?:it|that|those|them)|stay|enjoy|do my|make sure|lunch|dinner|bed|sleep|an?|the|you)\b"
)


def in_prompt(text: str) -> list[str]:
    """What is typed to an agent is mostly an instruction, however it is put, so a need counts only if put off."""
    if len(text) > MAX_PROMPT or not HINT.search(text):
        return []
    found = []
    for sentence in _sentences(text):
        if TO_THE_AGENT.search(sentence) or ORDERS.search(sentence):
            continue
        is_own = PUT_OFF.search(sentence) or deadlines.PHRASE.search(sentence) or task_in(sentence)[0] in ERRANDS
        patterns = [] if HEDGED.search(sentence) else [INTENT, OWN_NEED, ANY_NEED] if is_own else [INTENT]
        if MARKED.match(sentence) or any(_has_task(pattern, sentence) for pattern in patterns):
            found.append(sentence)
    return found


def in_checkpoint(text: str) -> list[str]:
    """A checkpoint is a note to oneself, so nothing in it is an instruction."""

    def is_task(sentence: str) -> bool:
        is_due = DEADLINE.search(sentence) and deadlines.PHRASE.search(sentence)
        return bool(is_due) or any(_has_task(pattern, sentence) for pattern in TASKS)

    return [own for own in _sentences(text) if MARKED.match(own) or (not HEDGED.search(own) and is_task(own))]


def task_in(sentence: str) -> tuple[str, str]:
    """Its verb, and the rest without the words that say when."""
    match = next(filter(None, (pattern.search(sentence) for pattern in TASKS)), None)
    task = PUT_OFF.sub("", deadlines.PHRASE.sub("", match["task"] if match else sentence))
    verb, _, rest = task.strip().partition(" ")
    return verb.lower(), rest


def _sentences(text: str) -> list[str]:
    pieces = (piece.strip() for piece in SENTENCE_END.split(NOT_THEIR_WORDS.sub("\n", text)))
    return list(dict.fromkeys(piece for piece in pieces if 0 < len(piece) <= MAX_SENTENCE))


def _has_task(pattern: re.Pattern[str], sentence: str) -> bool:
    match = pattern.search(sentence)
    if not match or NO_TASK.match(match["task"]):
        return False
    # "I'll look at it" names nothing that could be followed up.
    return bool(words_of(task_in(sentence)[1]) or deadlines.PHRASE.search(sentence))
