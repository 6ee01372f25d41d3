"""Finds, in English, what a person said that they themselves would do. It would rather miss one than invent one.

A change to these rules changes the index: raise `index.SCHEMA_VERSION`.
"""

import re

from conversations.work import deadlines
from conversations.work.activity import words_of

MAX_PROMPT = 3000  # characters. Anything longer was pasted.
MAX_SENTENCE = 240
MIN_SHARED_WORDS, MIN_SHARE = 2, 2 / 3


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


HINT = _any(r"ll |will |to |todo")
NOT_THEIR_WORDS = re.compile(
    r'```.*?(?:```|\Z)|<(\w[\w-]*)[^<>]*>.*?</\1>|^(?:>|\t| {4})[^\n]*|["“][^"”\n]{20,}["”]', re.DOTALL | re.MULTILINE
)
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n|;\s| [-–—] ")
_ADVERBS = r"(?:(?:also|still|really|just|then|probably|definitely) )*"
MARKED = _any(r"^(?:[-*] )?(?:todo(?: for me)?\s*[:-]|(?-i:TODO) |note to self\W|remind me to )\s*(?P<task>\w.+)")
INTENT = _any(rf"\bI(?:['’]ll| will|(?:['’]m| am) going to| plan to| promised(?: \w+)? to) {_ADVERBS}(?P<task>\w.+)")
OWN_NEED = _any(rf"\bI(?:['’]ve got| {_ADVERBS}(?:need|have)) to (?P<task>\w.+)")
ANY_NEED = _any(rf"(?:^|, |\bwe ){_ADVERBS}(?:need to|have to|must) (?P<task>\w.+)")
NEXT_STEP = _any(r"^next(?: step| up)?:\s*(?P<task>\w.+)")
DEADLINE = _any(r"\b(?:by|before|due)\b")
PUT_OFF = _any(r"\b(?:later|still|eventually|at some point|some ?time|afterwards|myself|remember to)\b")
HEDGED = _any(r"\?|\b(?:if|unless|whether|maybe|might|think|hope\w*|always|forever|otherwise|not|never|or)\b|n['’]t\b")
TO_THE_AGENT = _any(r"\b(?:you|your|please|let['’]?s|help)\b")
# These speak of the conversation, or of a state of mind.
NO_TASK = _any(
    r"(?:be|say|admit|assume|guess|bet|wait|see|know|understand|need|want|have|let|leave|go with"
    r"|take (?:it|that|option)|paste|explain|describe|repeat|use|keep|stick|accept|allow|pass|trust"
    r"|ask again|try|give (?:it|that|those|them)|stay|enjoy|do my|make sure)\b"
)
UNFINISHED = _any(r"\b(?:wip|revert|start|begin|draft|todo|partial|prepare)\w*")


def in_prompt(text: str) -> list[str]:
    """What is typed to an agent is mostly an instruction, however it is put, so a need counts only if put off."""
    if len(text) > MAX_PROMPT or not HINT.search(text):
        return []
    found = []
    for sentence in _sentences(text):
        is_put_off = PUT_OFF.search(sentence) or deadlines.PHRASE.search(sentence)
        if MARKED.match(sentence) and not TO_THE_AGENT.search(sentence):
            found.append(sentence)
        elif not (HEDGED.search(sentence) or TO_THE_AGENT.search(sentence)):
            patterns = [INTENT, *([OWN_NEED, ANY_NEED] if is_put_off else [])]
            found += [sentence] * any(_has_task(pattern, sentence) for pattern in patterns)
    return found


def in_checkpoint(text: str) -> list[str]:
    """A checkpoint is a note to oneself, so nothing in it is an instruction."""
    return [
        sentence
        for sentence in _sentences(text)
        if MARKED.match(sentence)
        or (
            not HEDGED.search(sentence) and any(_has_task(p, sentence) for p in (INTENT, OWN_NEED, ANY_NEED, NEXT_STEP))
        )
        or (not HEDGED.search(sentence) and DEADLINE.search(sentence) and deadlines.PHRASE.search(sentence))
    ]


def subject_of(sentence: str) -> frozenset[str]:
    """The words that a commit must have, to fulfil it."""
    match = next(filter(None, (p.search(sentence) for p in (MARKED, INTENT, OWN_NEED, ANY_NEED, NEXT_STEP))), None)
    return words_of(PUT_OFF.sub("", deadlines.PHRASE.sub("", match["task"] if match else sentence)))


def fulfils(message: str, words: frozenset[str], subject: frozenset[str]) -> bool:
    """Whether a commit, with these words in its message, plainly does so."""
    shared = len(words & subject)
    return shared >= max(MIN_SHARED_WORDS, MIN_SHARE * len(subject)) and not UNFINISHED.search(message)


def _sentences(text: str) -> list[str]:
    pieces = (piece.strip() for piece in SENTENCE_END.split(NOT_THEIR_WORDS.sub("\n", text)))
    return list(dict.fromkeys(piece for piece in pieces if 0 < len(piece) <= MAX_SENTENCE))


def _has_task(pattern: re.Pattern[str], sentence: str) -> bool:
    match = pattern.search(sentence)
    if not match or NO_TASK.match(match["task"]):
        return False
    # "I'll look at it" names nothing that could be followed up.
    return len(subject_of(sentence)) >= (1 if deadlines.PHRASE.search(sentence) or pattern is not INTENT else 2)
