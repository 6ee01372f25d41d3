"""Reduces a text to the words that say what it is about."""

import re
from functools import lru_cache

from conversations.index.stopwords import STOP_WORDS
from conversations.index.tokenizing import identifier_parts

URL = re.compile(r"https?://[^\s<>\"'`)\]]{3,500}")
WORD = re.compile(r"[^\W\d_]{3,24}")
ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")
# What people say to an agent about anything.
_EVERYDAY = """
    add again also change check code continue create current done error file find finish first fix get good help
    let look make need new next now okay one please run see show still sure take thank think try update use want
    work write yes
"""


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    return ENDING.sub("", word)


EVERYDAY = frozenset(map(stem, _EVERYDAY.split()))


def words_of(text: str) -> frozenset[str]:
    """Returns the stems that say what a text is about."""
    text = URL.sub(" ", text)
    found = set(WORD.findall(f"{text} {identifier_parts(text.encode())}".lower())) - STOP_WORDS
    return frozenset(map(stem, found)) - EVERYDAY
