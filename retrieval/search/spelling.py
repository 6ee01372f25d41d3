"""Mends words that the archive does not hold, from the words that it does."""

import string
from dataclasses import replace

from conversations.index import fulltext
from conversations.models import Word
from retrieval.search.query import Term
from retrieval.search.secret_words import is_only_in_secrets

MIN_LETTERS = 4
MAX_COMPLETIONS = 40
MAX_CANDIDATES = 8


def completed(term: Term) -> Term:
    """The index holds stems, so a prefix that is longer than its word's stem must be spelled out."""
    if not (term.is_prefix and term.word):
        return term
    words = fulltext.words_starting(term.word)[:MAX_COMPLETIONS]
    stems = {fulltext.stem(word): word for word in words}
    unreached = {stem: word for stem, word in stems.items() if not stem.startswith(fulltext.stem(term.word))}
    return replace(term, spellings=(*term.spellings, *((word,) for word in unreached.values())))


def corrected(term: Term) -> Term | None:
    """Replaces a term that matches nothing with the word that it starts or misspells, or the two that it joins."""
    word = term.word
    if term.is_quoted or term.is_prefix or not word.isalpha() or not MIN_LETTERS <= len(word) <= 30:
        return None
    nearest = _nearest(term)
    as_prefix = completed(replace(term, text=f"{word}*", spellings=((word,),), is_prefix=True))
    if not (nearest and nearest.startswith(word)) and _may_suggest(as_prefix):
        return as_prefix
    for cut in range(3, len(word) - 2):
        if _may_suggest(halves := _respelled(term, word[:cut], word[cut:])):
            return halves
    return _respelled(term, nearest) if nearest else None


def _respelled(term: Term, *words: str) -> Term:
    return replace(term, text=" ".join(words), spellings=(words,))


def _may_suggest(term: Term) -> bool:
    return fulltext.count(term.expression, most=1) > 0 and not is_only_in_secrets(term)


def _nearest(term: Term) -> str | None:
    word = term.word
    # Typos seldom change the first letter, and never that and another one.
    heads = ["", *string.ascii_lowercase]
    variants = [word[1] + word[0] + word[2:], *(head + rest for head in heads for rest in (word, word[1:]))]
    candidates = [
        *Word.objects.filter(text__in=variants).values_list("text", flat=True),
        *fulltext.words_starting(word[0]),
    ]
    # Counted afresh, because the vocabulary outlives the text that it came from.
    counts = ((distance, -fulltext.count(f'"{other}"'), other) for distance, other in close_to(word, candidates))
    held = (other for _, count, other in sorted(counts) if count)
    return next((other for other in held if not is_only_in_secrets(_respelled(term, other))), None)


def close_to(word: str, candidates: list[str]) -> list[tuple[int, str]]:
    """Returns the few candidates that a word may be a typo of, the nearest first, each after its distance."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    close = process.extract(word, candidates, scorer=OSA.distance, score_cutoff=1 if len(word) < 8 else 2, limit=None)
    return sorted((distance, candidate) for candidate, distance, _ in close)[:MAX_CANDIDATES]
