"""Decides what in a prompt is worth looking up. Most prompts only steer the work in hand."""

import re
from dataclasses import dataclass, replace
from functools import cache

from conversations.index import fulltext
from conversations.index.stopwords import FRAMING_WORDS, STOP_WORDS
from retrieval.search import query
from retrieval.search.query import Query, Term

MAX_CHARACTERS = 400  # Beyond this a prompt is mostly pasted, and only the questions at its ends are its author's.
MIN_WORDS_OF_QUESTION = 2
MIN_WORDS_OF_STATEMENT = 3
HARNESS_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)|!|<[a-z_-]+>")
SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])|\n")
QUESTION = re.compile(r"^(?:why|what|which|how|where|who|remind me)\b|[?？]$", re.IGNORECASE)
POLITE_ORDER = re.compile(r"\b(?:can|could|would|will) (?:you|we)(?! remind| tell| recall)\b", re.IGNORECASE)
ABOUT_THE_PAST = re.compile(
    r"\b(?:did|didn['’]t|had) (?:we|I)\b|\b(?:how|why|what|which|where)\b.* do (?:we|I)\b"
    r"|\b(?:we|I) (?:decided|agreed|chose|said|told)\b|\b(?:remind me|last time)\b",
    re.IGNORECASE,
)
ABOUT_THE_PRESENT = re.compile(r"\b(?:this|these|those|now|here|above)\b|\[image", re.IGNORECASE)
SEARCH_OPERATOR = re.compile(r'["“”|*]|\b(?:AND|OR|NOT)\b')
# Every project's history is full of these. A list is used because counts say nothing in a history of a few sessions.
_EVERYDAY = """
add address ahead already another around bad best better branch break broken bug build bump change changelog check ci
clean clear code comment commit compile conflict continue correct create current delete description diff doc
documentation done else error everything explain fail failure file find fine finish first fix format function good
great help idea implement import improve issue last latest let lint linter like log look main master maybe mean merge
message more move need new next now ok okay one open option pass place plan pr problem proceed project pull push read
readme rebase refactor remove rename repo request rerun resolve revert review run second see show start step suite
summarize summary sure test thank think try two undo unused update version well work write wrote yeah yes
"""
EVERYDAY_WORDS = frozenset(_EVERYDAY.split())
# These say what is wanted of a topic, and an answer seldom has them.
ASKING_WORDS = FRAMING_WORDS | {"agree", "agreed", "choose", "chose", "chosen", "pick", "picked", "remind"}


@dataclass(frozen=True)
class Subject:
    text: str
    query: Query
    is_question: bool


def of(prompt: str) -> Subject | None:
    """Returns the prompt's questions if they can stand alone, or else all of a short prompt, or else nothing."""
    prompt = prompt.strip()
    if HARNESS_COMMAND.match(prompt):
        return None
    questions = " ".join(filter(is_question, _sentences_at_ends(prompt)))[:MAX_CHARACTERS]
    texts = [questions, prompt] if len(prompt) <= MAX_CHARACTERS else [questions]
    for text in texts:
        plain = SEARCH_OPERATOR.sub(" ", text)
        subject = Subject(plain, _parsed(plain), is_question=bool(questions))
        if _is_particular(subject):
            return subject
    return None


def _parsed(text: str) -> Query:
    parsed = query.parse(text)
    terms = [replace(term, weight=query.FRAMING_WEIGHT) if term.word in ASKING_WORDS else term for term in parsed.terms]
    return replace(parsed, terms=terms)


def _sentences_at_ends(prompt: str) -> list[str]:
    if len(prompt) > 2 * MAX_CHARACTERS:
        prompt = f"{prompt[:MAX_CHARACTERS]}\n{prompt[-MAX_CHARACTERS:]}"
    return [sentence.strip() for sentence in SENTENCE_END.split(prompt)]


def is_question(sentence: str) -> bool:
    return bool(QUESTION.search(sentence)) and not POLITE_ORDER.search(sentence)


def _is_particular(subject: Subject) -> bool:
    terms = [term for term in subject.query.terms if term.word not in ASKING_WORDS]
    particular = [term for term in terms if not _is_everyday(term)]
    if ABOUT_THE_PAST.search(subject.text):
        # "What did I say about commit messages?" has only everyday words.
        return bool(particular) or len(terms) >= MIN_WORDS_OF_QUESTION
    needed = MIN_WORDS_OF_QUESTION if subject.is_question else MIN_WORDS_OF_STATEMENT
    if ABOUT_THE_PRESENT.search(subject.text):
        needed += 1
    return len(particular) >= needed


def _is_everyday(term: Term) -> bool:
    return term.word.isdigit() or term.word in STOP_WORDS or fulltext.stem(term.word) in _everyday_stems()


@cache
def _everyday_stems() -> frozenset[str]:
    return frozenset(map(fulltext.stem, EVERYDAY_WORDS))
