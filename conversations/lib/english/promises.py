"""Finds, in English, what a person said that they themselves would do. It would rather miss one than invent one.

A change to these rules changes the index: raise `index.file.SCHEMA_VERSION`.
"""

import re
from typing import NamedTuple

from conversations.lib.english import deadlines
from conversations.lib.english.words import words_of

MAX_PROMPT = 3000  # characters. Anything longer was pasted.
MAX_SENTENCE = 240
# What an agent is not asked to do, so that a need to do it is the person's own.
ERRANDS = frozenset({"ask", "book", "call", "email", "follow", "pay", "ping", "renew", "reply", "submit", "tell"})


class Task(NamedTuple):
    verb: str
    rest: str  # without the words that say when


def _pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


HINT = _pattern(r"ll |to |todo|I (?:owe|promised|should|must)")
NOT_THEIR_WORDS = re.compile(
    r'```.*?(?:```|\Z)|<(\w[\w-]*)[^<>]*>.*?</\1>|^(?:>|\t| {4})[^\n]*|["“][^"”\n]{20,}["”]', re.DOTALL | re.MULTILINE
)
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n|;\s| [-–—] ")
_ADVERBS = r"(?:(?:also|still|really|just|then|probably|definitely) )*"
LABELLED = _pattern(r"^(?:[-*] )?(?:todo(?: for me)?\s*[:-]|(?-i:TODO) |note to self\W|remind me to )\s*(?P<task>\w.+)")
INTENT = _pattern(
    r"\bI(?:['’]ll| will|(?:['’]m| am) going to| plan to| promised(?: \w+)? to| must remember to|(?= owe | promised ))"
    rf" {_ADVERBS}(?P<task>\w.+)"
)
MY_NEED = _pattern(rf"\bI(?:['’]ve got to| {_ADVERBS}(?:need to|have to|should|must)) {_ADVERBS}(?P<task>\w.+)")
ANY_NEED = _pattern(rf"(?:^|, |\bwe ){_ADVERBS}(?:need to|have to|must) (?P<task>\w.+)")
NEXT_STEP = _pattern(r"^next(?: step| up)?:\s*(?P<task>\w.+)")
TASKS = (LABELLED, INTENT, MY_NEED, ANY_NEED, NEXT_STEP)
DEADLINE = _pattern(r"^(?!\w+ed\b).*\b(?:by|before|due) (?:the |next |end |\d|to[dmn]|eod|\w+day|\w+ \d)")
PUT_OFF = _pattern(r"\b(?:later|eventually|at some point|some ?time|afterwards|myself|remember to|(?<=I )still)\b")
HEDGED = _pattern(
    r"\?|\b(?:if|unless|whether|maybe|might|think|hope\w*|always|forever|otherwise|not|never|or)\b|n['’]t\b"
)
# A sentence that goes on to give an order, or that reports words, is there for the agent's sake.
ORDERS = _pattern(
    r"(?:,|\bso|, then) (?:keep|fix|finish|run|make|do|go|continue|carry|get|use)\b|\b(?:says?|saying|wrote)[:,]"
)
TO_THE_AGENT = _pattern(r"\b(?:you|your|please|let['’]?s|help)\b")
# These speak of the conversation, or of a state of mind.
NO_TASK = _pattern(
    r"(?:be|say|admit|assume|guess|bet|wait|see|know|understand|need|want|have|let|leave|go with"
    r"|take (?:it|that|option)|paste|explain|describe|repeat|use|keep|stick|accept|allow|pass|trust"
    r"|ask again|try|give (?:it|that|those|them)|stay|enjoy|do my|make sure|lunch|dinner|bed|sleep|an?|the|you)\b"
)


def in_prompt(text: str) -> list[str]:
    """Returns the sentences of a prompt in which the person takes something on."""
    if len(text) > MAX_PROMPT or not HINT.search(text):
        return []
    return [sentence for sentence in _sentences(text) if _is_promise_in_prompt(sentence)]


def in_checkpoint(text: str) -> list[str]:
    """Returns the sentences of a checkpoint that say what is still to do."""
    return [sentence for sentence in _sentences(text) if _is_promise_in_checkpoint(sentence)]


def task_in(sentence: str) -> Task:
    matches = (pattern.search(sentence) for pattern in TASKS)
    words = next((match["task"] for match in matches if match), sentence)
    words = deadlines.PHRASE.sub("", words)
    words = PUT_OFF.sub("", words)
    verb, _, rest = words.strip().partition(" ")
    return Task(verb.lower(), rest)


def _is_promise_in_prompt(sentence: str) -> bool:
    if TO_THE_AGENT.search(sentence) or ORDERS.search(sentence):
        return False
    if LABELLED.match(sentence):
        return True
    if HEDGED.search(sentence):
        return False
    if _has_task(INTENT, sentence):
        return True
    # What is typed to an agent is mostly an instruction, however it is put, so a need counts only if it is put off.
    is_put_off = PUT_OFF.search(sentence) or deadlines.PHRASE.search(sentence)
    if not is_put_off and task_in(sentence).verb not in ERRANDS:
        return False
    return _has_task(MY_NEED, sentence) or _has_task(ANY_NEED, sentence)


def _is_promise_in_checkpoint(sentence: str) -> bool:
    # A checkpoint is a note to oneself, so nothing in it is an instruction.
    if LABELLED.match(sentence):
        return True
    if HEDGED.search(sentence):
        return False
    if DEADLINE.search(sentence) and deadlines.PHRASE.search(sentence):
        return True
    return any(_has_task(pattern, sentence) for pattern in TASKS)


def _sentences(text: str) -> list[str]:
    their_words = NOT_THEIR_WORDS.sub("\n", text)
    pieces = (piece.strip() for piece in SENTENCE_END.split(their_words))
    return list(dict.fromkeys(piece for piece in pieces if 0 < len(piece) <= MAX_SENTENCE))


def _has_task(pattern: re.Pattern[str], sentence: str) -> bool:
    match = pattern.search(sentence)
    if not match or NO_TASK.match(match["task"]):
        return False
    # "I'll look at it" names nothing that could be followed up.
    return bool(words_of(task_in(sentence).rest) or deadlines.PHRASE.search(sentence))
